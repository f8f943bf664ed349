"""Operations that maintain, check, export and erase a store."""
