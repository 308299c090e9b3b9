"""Tools that Tocsin polls, because they cannot report by themselves."""
