"""How a command ends when it cannot do its work."""

# Exit statuses. argparse takes 2, for wrong usage.
REFUSED = 1  # the input is wrong, or names something that does not exist
NO_ACCESS = 3  # the server cannot be reached, or does not accept the token for this


class CommandFailedError(Exception):
    """The program prints the message on standard error, and exits with the status."""

    def __init__(self, message: str, exit_status: int = REFUSED) -> None:
        super().__init__(message)
        self.exit_status = exit_status
