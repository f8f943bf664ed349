"""Operations for a server and the laptops that join it."""
