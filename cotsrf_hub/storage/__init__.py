"""Opening what earlier formats stored."""
