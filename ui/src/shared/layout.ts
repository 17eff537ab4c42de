// Decides which boxes the graph has, and has dagre place them. A box for each of 500 apps would show nothing.

import dagre from "@dagrejs/dagre";
import { App, counted, groupBy, Tone } from "./model";

const MOST_APPS = 36;
const MOST_GROUPS = 10;
const LONGEST_LABEL = 28;
const HEIGHT = 44;
const SEVERITY: Tone[] = ["bad", "warning", "neutral", "good"];

export interface Box {
  /** One app, or several that are drawn together. */
  apps: App[];
  label: string;
  note: string;
  tone: Tone;
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Layout {
  boxes: Box[];
  /** From a provider to what needs it. */
  edges: { from: Box; to: Box; points: { x: number; y: number }[] }[];
  width: number;
  height: number;
}

export function layOut(apps: App[], chosen: string): Layout {
  const boxes = grouped(connected(apps), chosen).map(boxOf);
  const place = new Map(boxes.flatMap((box, at) => box.apps.map(({ name }) => [name, at] as const)));
  const needs = boxes.map(
    (box, at) =>
      new Set(
        box.apps.flatMap((app) => app.needs.flatMap((name) => place.get(name) ?? [])).filter((other) => other !== at),
      ),
  );

  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    nodesep: 12,
    edgesep: 4,
    ranksep: 56,
    marginx: 8,
    marginy: 8,
  });
  boxes.forEach((box, at) => graph.setNode(String(at), box));
  needs.forEach((providers, at) =>
    [...providers]
      .filter((provider) => !isImplied(provider, at, needs))
      .forEach((provider) => graph.setEdge(String(provider), String(at), {})),
  );
  dagre.layout(graph);
  const edges = graph
    .edges()
    .map((edge) => ({ from: boxes[+edge.v]!, to: boxes[+edge.w]!, points: graph.edge(edge).points ?? [] }));
  return { boxes, edges, width: graph.graph().width ?? 0, height: graph.graph().height ?? 0 };
}

function connected(apps: App[]): App[] {
  const shown = new Set(apps.map(({ name }) => name));
  const within = apps.map((app) => ({ ...app, needs: app.needs.filter((name) => shown.has(name)) }));
  const needed = new Set(within.flatMap((app) => app.needs));
  return within.filter((app) => app.needs.length || needed.has(app.name));
}

/** The apps that most others need get a box each. The rest share one with those that need the same. */
function grouped(apps: App[], chosen: string): App[][] {
  if (apps.length <= MOST_APPS) {
    return apps.map((app) => [app]);
  }
  const dependents = groupBy(
    apps.flatMap((app) => app.needs),
    (name) => name,
  );
  const weight = (app: App) => (app.name === chosen ? Infinity : (dependents.get(app.name)?.length ?? 0));
  const alone = apps
    .filter(weight)
    .sort((one, other) => weight(other) - weight(one))
    .slice(0, MOST_APPS - MOST_GROUPS);
  const names = new Set(alone.map(({ name }) => name));
  const rest = apps
    .filter(({ name }) => !names.has(name))
    .map((app) => ({ ...app, needs: app.needs.filter((name) => names.has(name)) }));
  const groups = [...groupBy(rest, (app) => JSON.stringify(app.needs)).values()].sort(
    (one, other) => other.length - one.length,
  );
  const others = groups.slice(MOST_GROUPS).flat();
  const drawn = alone.map((app) => [{ ...app, needs: app.needs.filter((name) => names.has(name)) }]);
  return [...drawn, ...groups.slice(0, MOST_GROUPS), ...(others.length ? [others] : [])];
}

function boxOf(apps: App[]): Box {
  const first = apps[0]!;
  const [label, note] = (
    apps.length > 1 ? [counted(apps.length, "app"), apps.map(({ name }) => name).join(", ")] : [first.name, first.state]
  ).map((text) => (text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text)) as [string, string];
  const tone = SEVERITY.find((worst) => apps.some((app) => app.tone === worst))!;
  const width = Math.max(label.length * 7.6, note.length * 6.1, 70) + 30;
  return { apps, label, note, tone, x: 0, y: 0, width, height: HEIGHT };
}

/** Whether a box also comes after a provider by way of others, with no cycle, so that the edge would add nothing. */
function isImplied(provider: number, consumer: number, needs: Set<number>[]): boolean {
  const reached = new Set([...needs[consumer]!].filter((other) => other !== provider));
  const above = new Set([provider]);
  for (const found of [reached, above]) {
    for (const next of found) {
      needs[next]!.forEach((further) => found.add(further));
    }
  }
  const inACycle = reached.has(consumer) || [...above].some((other) => needs[other]!.has(provider));
  return reached.has(provider) && !inACycle;
}
