"""The commands, grouped by job. Each is the `command` of the module that has its name, imported only when it runs."""

GROUPS: dict[str, dict[str, str]] = {
    "Render": {
        "render": "Render an app, order it and strip the CRDs that it does not own.",
        "plan": "Say what must exist in a cluster before a render applies.",
        "verify": "Check a plan against a cluster and write a receipt.",
    },
    "Own CRDs in Git": {
        "audit": "Report who ships, owns and uses each CRD in a repository.",
        "init": "Propose a policy that gives each CRD one owner.",
        "bundle": "Build the CRD chart that is applied before everything else.",
    },
    "Change a live cluster": {
        "handover": "Move a live CRD to a new owner with nothing lost.",
        "adopt": "Bring live objects under an app without changing them.",
    },
    "Review CRDs": {
        "diff": "Find the changes between two sets of CRDs that break their users.",
        "lint": "Check CRDs against API conventions.",
    },
    "Set up Argo CD": {
        "migrate": "Turn a native Application into one that uses the plugin.",
        "parameters": "Print the plugin's parameters, as Argo CD asks for them.",
    },
}

SUMMARIES = {name: summary for group in GROUPS.values() for name, summary in group.items()}
