from collections import deque
from threading import Condition, get_ident


class FairLock:
    """Threads get it in the order in which they asked, and its holder may take it again.

    With Python's own locks, a thread that lets go and asks again at once usually wins.
    """

    def __init__(self) -> None:
        self._changed = Condition()
        self._line = deque[int]()  # the holder first, once for each time that it has taken it

    def __enter__(self) -> None:
        with self._changed:
            me = get_ident()
            if self._line and self._line[0] == me:
                self._line.appendleft(me)
                return
            self._line.append(me)
            try:
                self._changed.wait_for(lambda: self._line[0] == me)
            except BaseException:  # Ctrl-C
                self.__exit__()
                raise

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._line.remove(get_ident())
            self._changed.notify_all()
