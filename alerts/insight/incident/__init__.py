"""What people want to know about one incident."""
