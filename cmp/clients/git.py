"""Runs git. Nothing here changes the user's checkout or asks a question at the terminal."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cmp.clients.deadline import Deadline
from cmp.clients.process import run
from cmp.clients.urls import redact
from cmp.errors import StewardError

# A Git hook sets these, and they would point every command at the hook's repository.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
# Transports such as ext:: run whatever program a URL names.
PROTOCOLS = "https:http:ssh:git:file"


class GitError(StewardError):
    pass


def run_git(args: Sequence[str], cwd: Path | None = None, *, variables: dict[str, str] | None = None) -> str:
    env = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
    env = {"GIT_ALLOW_PROTOCOL": PROTOCOLS, **env, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(variables or {})}
    done = run(["git", *args], cwd=cwd, env=env, timeout=Deadline.from_environment().seconds, check=False)
    if done.status:
        raise GitError(f"git {args[0]} failed: {redact(done.stderr.strip())}")
    return os.fsdecode(done.stdout)


def remotes(root: Path) -> list[str]:
    """The URL of every remote, both as written and as `insteadOf` rewrites it."""
    found: list[str] = []
    try:
        found += re.findall(r"^\S+ (.+)$", run_git(["config", "--get-regexp", r"^remote\..*url$"], root), re.MULTILINE)
        found += re.findall(r"\t(.+) \((?:fetch|push)\)", run_git(["remote", "--verbose"], root))
    except GitError:
        pass  # It has no remote, or is no repository.
    return list(dict.fromkeys(found))


def head(root: Path) -> str:
    """The commit that is checked out, or "" when there is none."""
    try:
        return run_git(["rev-parse", "--verify", "HEAD"], root).strip()
    except GitError:
        return ""


def export(repository: Path, revision: str, destination: Path) -> None:
    """Write the files of a local revision into `destination`. Unlike `git archive`, this leaves none out."""
    destination.mkdir(parents=True, exist_ok=True)
    index = destination.absolute() / ".git-index"
    variables = {"GIT_INDEX_FILE": str(index)}
    run_git(["read-tree", "--no-sparse-checkout", "--end-of-options", revision], repository, variables=variables)
    run_git(["checkout-index", "--all", f"--prefix={destination.absolute()}/"], repository, variables=variables)
    index.unlink()


def remote_refs(url: str) -> dict[str, str]:
    """HEAD, the branches and the tags of a repository, each with its commit."""
    listing = run_git(["ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"])
    return _commits(listing)


def remote_ref(url: str, name: str) -> str | None:
    """The commit of one ref given by its full name, such as `refs/pull/1/head`."""
    return _commits(run_git(["ls-remote", "--", url, name])).get(name)


def clone(url: str, commit: str, destination: Path) -> str:
    """Check out a commit, which may be abbreviated, with its submodules. Returns its full name."""
    run_git(["init", "--quiet", "--template=", str(destination)])
    run_git(["remote", "add", "--", "origin", url], destination)
    try:
        run_git(["fetch", "--quiet", "--depth=1", "origin", commit], destination)
    except GitError:
        # Not every server hands out a commit by name, and none by a short one.
        run_git(["fetch", "--quiet", "--tags", "origin"], destination)
    run_git(["checkout", "--quiet", "--detach", commit], destination)
    if (destination / ".gitmodules").is_file():
        # A repository from elsewhere may not pull in this machine's files.
        protocols = PROTOCOLS if url.startswith(("/", "file://")) else PROTOCOLS.removesuffix(":file")
        update = ["submodule", "update", "--quiet", "--init", "--recursive"]
        run_git(update, destination, variables={"GIT_ALLOW_PROTOCOL": protocols})
    return head(destination)


def _commits(listing: str) -> dict[str, str]:
    # An annotated tag is listed twice, and its second line, ending in ^{}, names the commit.
    return {name.removesuffix("^{}"): commit for commit, name in re.findall(r"^(\w+)\t(.+)$", listing, re.MULTILINE)}
