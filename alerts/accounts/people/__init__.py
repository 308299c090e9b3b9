"""Who a name stands for: users, teams and their aliases."""
