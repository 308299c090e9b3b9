"""Microsoft 365 as its documentation describes it: Entra's token endpoint, and SMTP with only XOAUTH2."""

from aiosmtpd.smtp import AuthResult

from tests.support.receivers import Answer, SmtpReceiver

MAILBOX = "alerts@example.com"
EXPIRED_SECRET = Answer(
    status=401,
    body={
        "error": "invalid_client",
        "error_description": "AADSTS7000222: The provided client secret keys are expired.\r\nTrace ID: a586",
        "error_codes": [7000222],
    },
)


def token(number):
    return f"eyJ0eXAi{number}.{'x' * 1500}"


def issued(number):
    fields = {"token_type": "Bearer", "expires_in": 3599, "ext_expires_in": 3599}
    return Answer(body={**fields, "access_token": token(number)})


class Exchange(SmtpReceiver):
    def __init__(self):
        super().__init__("starttls", login=(MAILBOX, "no password works"))
        self.accepted = token(1)

    async def auth_XOAUTH2(self, server, arguments):  # noqa: N802
        given = await server.challenge_auth("")
        if given == f"user={MAILBOX}\x01auth=Bearer {self.accepted}\x01\x01".encode():
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message="535 5.7.3 Authentication unsuccessful")
