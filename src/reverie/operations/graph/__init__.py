"""Operations on the knowledge graph."""
