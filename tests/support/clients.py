"""What the clients' tests share."""

TOKEN = "tocsin_0123456789abcdef"
