"""How a command ends when it cannot do its work."""

# Exit statuses
REFUSED = 1  # the input is wrong, or names something that does not exist
WRONG_USAGE = 2  # as argparse has it
NO_ACCESS = 3  # the server cannot be reached, or does not accept the token for this
SOMETHING_IS_OPEN = 4  # of `status --check`


class CommandFailedError(Exception):
    """The program prints the message on standard error, and exits with the status."""

    def __init__(self, message: str, exit_status: int = REFUSED) -> None:
        super().__init__(message)
        self.exit_status = exit_status
