// What the table and the graph show. The page reads it from an audit, and the extension from Argo CD's API.

export type Tone = "good" | "warning" | "bad" | "neutral";

export interface App {
  name: string;
  /** The apps that it needs something from. */
  needs: string[];
  tone: Tone;
  /** A few words on how its sync goes, or would go. */
  state: string;
}

export interface Crd {
  name: string;
  group: string;
  owner: string;
  state: "owned" | "conflict" | "missing";
  appliedBy: string[];
  strippedFrom: string[];
  usedBy: string[];
  /** For each copy that would drop something if it were applied last, what that is. */
  losses: { app: string; lost: string }[];
}

export interface Cluster<A extends App = App> {
  name: string;
  apps: A[];
  crds: Crd[];
  /** The apps in the order of a cold start. Those of one step can sync together. */
  steps: string[][];
}

/** What the reader has searched for and clicked. The address keeps it. */
export interface Choice {
  cluster: string;
  search: string;
  app: string;
  crd: string;
}

export function appsOf(crd: Crd): string[] {
  return [...new Set([...crd.appliedBy, ...crd.strippedFrom, ...crd.usedBy, crd.owner])].filter(Boolean);
}

export function matches(search: string, ...texts: string[]): boolean {
  const text = texts.join("\n").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(item);
  }
  return groups;
}
