"""`cmp controller`."""

import click

from cmp.cli.options import argocd_namespace_option, context_option, examples, parse_address


@click.command(epilog=examples("cmp controller --namespace argocd --metrics :8095"))
@argocd_namespace_option
@click.option(
    "--application-namespaces",
    default="",
    metavar="NAME,...",
    envvar="ARGOCD_APPLICATION_NAMESPACES",
    show_envvar=True,
    help="Other namespaces that hold its Applications, as in Argo CD's own setting.",
)
@click.option(
    "--metrics", metavar="HOST:PORT", callback=parse_address, help="Serve /metrics, /healthz and /readyz here."
)
@click.option(
    "--order-deletions/--no-order-deletions",
    default=True,
    show_default=True,
    help="Give live child Applications and AppProjects waves, so that providers are deleted last.",
)
@context_option
def command(
    namespace: str,
    application_namespaces: str,
    metrics: tuple[str, int] | None,
    order_deletions: bool,
    context: str | None,
) -> int:
    """Watch Argo CD's Applications: open their gates, and end the waits that the rewrite added if they would hang.

    It runs beside Argo CD until SIGTERM, and reaches other clusters by Argo CD's cluster Secrets. It says what it does
    in an Event on the Application, and in its log.
    """
    from cmp.clients.urls import Address
    from cmp.commands.controller.server import serve

    others = [name for part in application_namespaces.split(",") if (name := part.strip())]
    serve(context, namespace, others, Address(*metrics) if metrics else None, order_deletions)
    return 0
