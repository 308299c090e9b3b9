"""Commands that run beside users' jobs or in a terminal, and talk to a server over HTTP.

They are also packed apart as the client, so they keep to Python 3.9 and its standard library.
"""
