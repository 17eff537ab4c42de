// Works out who applies and uses each CRD, and so which app needs which, from the Applications' own status.

import { App, Cluster, Crd, groupBy, Tone } from "../shared/model";
import { Application, Resource } from "./api";

export interface LiveApp extends App {
  application: Application;
}

export function clustersOf(applications: Application[]): Cluster<LiveApp>[] {
  const namesakes = groupBy(applications, ({ metadata }) => metadata.name);
  const nameOf = ({ metadata: { name, namespace } }: Application) =>
    namesakes.get(name)!.length > 1 ? `${namespace}/${name}` : name;
  return [...groupBy(applications, destinationOf)]
    .map(([name, found]) =>
      clusterOf(
        name,
        found.map((application) => ({ application, name: nameOf(application), needs: [], ...stateOf(application) })),
      ),
    )
    .sort((one, other) => other.apps.length - one.apps.length);
}

export function destinationOf({ spec }: Application): string {
  const { name, server } = spec?.destination ?? {};
  return name || (server === "https://kubernetes.default.svc" ? "in-cluster" : (server ?? ""));
}

export function isGate({ kind, name }: Resource): boolean {
  return kind === "ConfigMap" && /^crd-steward-.*\.(gate|guard)(-\d+)?$/.test(name);
}

/** Argo CD gives no sync status to a CRD that is rendered as Skip, which is how one is stripped. */
export function isApplied(resource: Resource): boolean {
  return Boolean(resource.status) && !resource.requiresPruning;
}

function clusterOf(name: string, apps: LiveApp[]): Cluster<LiveApp> {
  const crds = new Map<string, Crd>();
  for (const app of apps) {
    for (const resource of resourcesOf(app).filter(({ kind }) => kind === "CustomResourceDefinition")) {
      const group = resource.name.slice(resource.name.indexOf(".") + 1);
      const crd = crds.get(resource.name) ?? {
        name: resource.name,
        group,
        owner: "",
        state: "owned",
        appliedBy: [],
        strippedFrom: [],
        usedBy: [],
        losses: [],
      };
      (isApplied(resource) ? crd.appliedBy : crd.strippedFrom).push(app.name);
      crds.set(crd.name, crd);
    }
  }
  for (const app of apps) {
    const used = new Set(
      resourcesOf(app).flatMap((resource) => namesOfItsCrd(resource).flatMap((name) => crds.get(name) ?? [])),
    );
    used.forEach((crd) => crd.usedBy.push(app.name));
    const foreign = [...used].filter(({ appliedBy }) => !appliedBy.includes(app.name));
    app.needs = [...new Set(foreign.flatMap(({ appliedBy }) => appliedBy.slice(0, 1)))].sort();
  }
  for (const crd of crds.values()) {
    // With no copy in sight, the owner may be an app that this user cannot see. So none is called missing.
    crd.state = crd.appliedBy.length > 1 ? "conflict" : "owned";
    crd.owner = crd.appliedBy.length === 1 ? crd.appliedBy[0]! : crd.appliedBy.length ? "" : "(none that you can see)";
  }
  return {
    name,
    apps,
    crds: [...crds.values()].sort((one, other) => one.name.localeCompare(other.name)),
    steps: stepsOf(apps),
  };
}

function resourcesOf({ application }: LiveApp): Resource[] {
  return application.status?.resources ?? [];
}

/** The names that the CRD of an object's kind may have. A status holds no plural. */
function namesOfItsCrd({ group, kind }: Resource): string[] {
  const name = kind.toLowerCase();
  return group ? [`${name}s`, `${name}es`, `${name.slice(0, -1)}ies`, name].map((plural) => `${plural}.${group}`) : [];
}

function stateOf({ status }: Application): { tone: Tone; state: string } {
  const [sync, health, phase] = [
    status?.sync?.status ?? "Unknown",
    status?.health?.status ?? "Unknown",
    status?.operationState?.phase,
  ];
  if (phase === "Running") {
    return { tone: "warning", state: status?.resources?.some(isGate) ? "waits at a gate" : "syncing" };
  }
  if (health === "Degraded" || (sync !== "Synced" && (phase === "Failed" || phase === "Error"))) {
    return { tone: "bad", state: health === "Degraded" ? health : "sync failed" };
  }
  return { tone: sync === "Synced" && health === "Healthy" ? "good" : "neutral", state: `${sync}, ${health}` };
}

/** Each step has the apps whose providers are all in earlier steps. Apps that need each other share one. */
function stepsOf(apps: App[]): string[][] {
  const steps: string[][] = [];
  const placed = new Set<string>();
  for (let left = apps; left.length; left = left.filter(({ name }) => !placed.has(name))) {
    const ready = left.filter(({ needs }) => needs.every((name) => placed.has(name)));
    const needed = new Set(left.flatMap(({ needs }) => needs));
    const step = (ready.length ? ready : left.filter(({ name }) => needed.has(name))).map(({ name }) => name);
    step.forEach((name) => placed.add(name));
    steps.push(step.sort());
  }
  return steps;
}
