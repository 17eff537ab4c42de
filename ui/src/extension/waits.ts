// Reads what a sync waits for from the messages of its gates. cmp/dependencies/gate.py has their form.

import { Application } from "./api";
import { destinationOf, isApplied, isGate } from "./clusters";

export interface Wait {
  isOver: boolean;
  sentence: string;
  since: string;
  missing: { what: string; from: string }[];
}

/** The gates that hold the app's latest sync, or that failed it. `others` help to name providers. */
export function waitsOf(application: Application, others: Application[]): Wait[] {
  const state = application.status?.operationState;
  const neighbours = others.filter((other) => destinationOf(other) === destinationOf(application));
  return (state?.syncResult?.resources ?? [])
    .filter(
      (result) =>
        isGate(result) &&
        (result.hookPhase === "Failed" || (result.hookPhase === "Running" && state?.phase === "Running")),
    )
    .map(({ hookPhase, message = "" }) => {
      const [sentence = "", lines = ""] = message.split(" Missing: ");
      const since = sentence.match(/ since (\d{4}-\S+Z)\./)?.[1];
      const missing = lines
        .split("; ")
        .filter(Boolean)
        .map((line) => {
          const [what = "", named] = line.replace(/, required$/, "").split(", from ");
          return { what, from: named ?? shipperOf(what, neighbours) };
        });
      return {
        isOver: hookPhase === "Failed",
        sentence: since ? "" : sentence,
        since: since ?? state?.startedAt ?? "",
        missing,
      };
    });
}

function shipperOf(what: string, applications: Application[]): string {
  const [, namespace = "", name] = what.match(/^object (?:(\S+)\/)?(\S+) of/) ?? [];
  const [, kind, group] = what.match(/(\S+) \(([^/)]*)/) ?? [];
  const ships = ({ status }: Application) =>
    status?.resources?.some(
      (resource) =>
        isApplied(resource) &&
        (name
          ? resource.kind === kind && resource.name === name && (resource.namespace ?? "") === namespace
          : resource.kind === "CustomResourceDefinition" &&
            resource.name.slice(resource.name.indexOf(".") + 1) === group),
    );
  return applications.find(ships)?.metadata.name ?? "";
}
