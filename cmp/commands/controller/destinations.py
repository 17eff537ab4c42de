"""The clusters that Applications deploy to, each with its connection and its answers."""

import threading
import time
from collections.abc import Callable
from typing import Any

from cmp.argocd.clusters import IN_CLUSTER
from cmp.clients.cluster import Cluster, UnreachableError
from cmp.clients.cluster_requests import Timeout
from cmp.clients.cluster_secret import Connection, connect_to
from cmp.commands.controller.answers import Answers
from cmp.commands.controller.applications import ClusterSecret
from cmp.commands.controller.scheduler import Scheduler

TIMEOUT = Timeout(connect=4, read=15)
# So that each of many gates on a cluster that is away does not wait out the timeout in turn.
_AWAY_SECONDS = 3
_RENEWAL_SECONDS = 30


class Destination:
    """One cluster. `secret` gives its cluster Secret as that is now, and `home` is the one that Argo CD runs in."""

    def __init__(
        self,
        server: str,
        home: Cluster,
        secret: Callable[[], ClusterSecret | None],
        scheduler: Scheduler,
        wake: Callable[[Any], None],
    ) -> None:
        self._server, self._home, self._secret = server, home, secret
        self.is_home = server == IN_CLUSTER.server
        self._lock = threading.Lock()
        self._connected: tuple[str, Connection] | None = None
        self._away: tuple[float, str] = (0, "")
        self.answers = Answers(server, self.connect, scheduler, wake)

    def connect(self) -> Cluster:
        """Return the cluster, with credentials that are still good."""
        if self.is_home:
            return self._home
        with self._lock:
            if time.time() < self._away[0]:
                raise _KnownToBeAway(self._away[1])
            secret = self._secret()
            if secret is None:
                raise UnreachableError(f"no cluster Secret names {self._server or 'that cluster'}")
            config, connection = self._connected or ("", None)
            if connection is None or config != secret.config or time.time() > connection.expires_at - _RENEWAL_SECONDS:
                connection = connect_to(self._server, secret.config, TIMEOUT)
                self._connected = secret.config, connection
            return connection.cluster

    def failed(self, error: UnreachableError) -> None:
        """Note that the cluster did not answer, or refused the credentials. The next connection gets new ones."""
        if not isinstance(error, _KnownToBeAway):
            self._connected, self._away = None, (time.time() + _AWAY_SECONDS, str(error))


class _KnownToBeAway(UnreachableError):
    """A repeat of a recent error."""
