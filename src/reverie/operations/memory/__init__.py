"""Operations on history and notes."""
