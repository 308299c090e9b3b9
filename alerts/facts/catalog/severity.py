from channels.message import Severity, is_worse


def failure_severity(of_asset: str, at_most: str = Severity.CRITICAL) -> str:
    """How grave it is when an asset's run or build fails, or its run is missed."""
    return of_asset if of_asset and is_worse(at_most, of_asset) else at_most
