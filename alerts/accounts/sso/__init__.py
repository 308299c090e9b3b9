"""Single sign-on by OpenID Connect. Imported only when it is configured."""
