// Narrows a cluster to what the reader has chosen.

import { App, appsOf, Choice, Cluster, Crd, matches } from "./model";

export interface Narrowed {
  crds: Crd[];
  apps: App[];
}

export function narrow(cluster: Cluster, { search, app, crd }: Choice): Narrowed {
  const crds = cluster.crds.filter(
    (found) =>
      (!crd || found.name === crd) &&
      (!app || appsOf(found).includes(app)) &&
      matches(search, found.name, ...appsOf(found)),
  );
  let names: Set<string>;
  if (app) {
    names = related(cluster.apps, app);
  } else if (crd) {
    names = new Set(cluster.crds.filter((found) => found.name === crd).flatMap(appsOf));
  } else {
    const named = cluster.apps.map(({ name }) => name).filter((name) => matches(search, name));
    names = new Set([...named, ...crds.filter(({ name }) => matches(search, name)).flatMap(appsOf)]);
  }
  return { crds, apps: cluster.apps.filter(({ name }) => names.has(name)) };
}

/** An app, all that it needs in turn, and the apps that need it. */
function related(apps: App[], name: string): Set<string> {
  const needs = new Map(apps.map((app) => [app.name, app.needs]));
  const found = new Set([name]);
  for (const next of found) {
    needs.get(next)?.forEach((provider) => found.add(provider));
  }
  apps.filter((app) => app.needs.includes(name)).forEach((app) => found.add(app.name));
  return found;
}
