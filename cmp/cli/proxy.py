"""`cmp proxy`."""

import os
from pathlib import Path

import click

from cmp.cli.options import examples, parse_address
from cmp.limits import MIB
from cmp.policy.layers import ADMINISTRATOR_VARIABLE

_MOST_MB = 2047
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(epilog=examples("cmp proxy --listen :8091 --upstream localhost:8081 --metrics :8094"))
@click.option("--listen", required=True, metavar="HOST:PORT", callback=parse_address, help="Where Argo CD connects.")
@click.option("--upstream", required=True, metavar="HOST:PORT", callback=parse_address, help="The repo server.")
@click.option(
    "--metrics", metavar="HOST:PORT", callback=parse_address, help="Serve /metrics, /healthz and /readyz here."
)
@click.option(
    "--plaintext", is_flag=True, help="Use no TLS on either side. ARGOCD_REPO_SERVER_DISABLE_TLS=true does the same."
)
@click.option(
    "--tls-dir",
    type=_FOLDER,
    default="/app/config/reposerver/tls",
    show_default=True,
    help="Holds tls.crt and tls.key. Without them, the proxy signs a certificate itself.",
)
@click.option(
    "--mtls-dir",
    type=_FOLDER,
    default="/app/config/reposerver/mtls",
    show_default=True,
    help="If it holds client-ca.crt, clients need a certificate, and the proxy shows client.crt and client.key.",
)
@click.option(
    "--max-request-mb",
    type=click.IntRange(1, _MOST_MB),
    help="The largest message that a client may send. Default: ARGOCD_GRPC_MAX_SIZE_MB, or 100.",
)
def command(
    listen: tuple[str, int],
    upstream: tuple[str, int],
    metrics: tuple[str, int] | None,
    plaintext: bool,
    tls_dir: Path,
    mtls_dir: Path,
    max_request_mb: int | None,
) -> int:
    """Pass calls on to Argo CD's repo server, and rewrite its renders of the apps that the policy selects.

    It runs beside the repo server until SIGTERM. CMP_POLICY names the administrator's policy, whose key `proxy`
    selects the apps. An address with no host means every interface.
    """
    # gRPC reads these as it is imported. Its own lines would break the JSON log.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    from cmp.clients.urls import Address
    from cmp.commands.proxy.environment import number, switch
    from cmp.commands.proxy.server import Settings, serve
    from cmp.commands.proxy.tls import Tls

    plaintext = plaintext or switch("ARGOCD_REPO_SERVER_DISABLE_TLS", default=False)
    policy = os.environ.get(ADMINISTRATOR_VARIABLE)
    serve(
        Settings(
            Address(*listen),
            Address(upstream[0] or "localhost", upstream[1]),
            Address(*metrics) if metrics else None,
            None if plaintext else Tls(tls_dir, mtls_dir),
            Path(policy) if policy else None,
            (max_request_mb or number("ARGOCD_GRPC_MAX_SIZE_MB", default=100, most=_MOST_MB)) * MIB,
        )
    )
    return 0
