// The search box, the graph and the table of one cluster, narrowed to what the reader has chosen.

import React, { ReactNode, useMemo } from "react";
import { Choose } from "./address";
import { CrdTable } from "./CrdTable";
import { Graph } from "./Graph";
import { App, Choice, Cluster, counted } from "./model";
import { narrow } from "./narrow";
import { AppNames, Section } from "./parts";

interface Props<A extends App> {
  clusters: Cluster<A>[];
  choice: Choice;
  choose: Choose;
  /** What goes above the graph, given the chosen app if there is one. */
  lead: (app: A | undefined, cluster: Cluster<A>) => ReactNode;
}

export function Explorer<A extends App>({ clusters, choice, choose, lead }: Props<A>) {
  const cluster =
    clusters.find(({ name }) => name === choice.cluster) ??
    clusters.find(({ apps }) => apps.some(({ name }) => name === choice.app)) ??
    clusters[0]!;
  const { crds, apps } = useMemo(() => narrow(cluster, choice), [cluster, choice]);
  const [shown, all] = [apps, cluster.apps].map((list) => new Set(list.map(({ name }) => name))) as [
    Set<string>,
    Set<string>,
  ];
  const steps = cluster.steps.map((step) => step.filter((name) => shown.has(name)));
  const outOf = (count: number, total: number, noun: string) =>
    (count < total ? `${count} of ` : "") + counted(total, noun);
  return (
    <>
      <div className="cs-toolbar" role="search">
        <input
          type="search"
          aria-label="Search apps and CRDs"
          placeholder="Search apps and CRDs"
          value={choice.search}
          onChange={(event) => choose({ search: event.currentTarget.value })}
        />
        {clusters.length > 1 && (
          <select
            aria-label="Cluster"
            value={cluster.name}
            onChange={(event) => choose({ cluster: event.currentTarget.value, app: "", crd: "" })}
          >
            {clusters.map(({ name }) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        )}
        {(choice.app || choice.crd) && (
          <button
            className="cs-chip"
            onClick={() => choose({ app: "", crd: "" })}
            aria-label={`Show all, not only ${choice.app || choice.crd}`}
          >
            {choice.app || choice.crd} ✕
          </button>
        )}
      </div>
      {lead(
        cluster.apps.find(({ name }) => name === choice.app),
        cluster,
      )}
      <Section title="CRDs" aside={outOf(crds.length, cluster.crds.length, "CRD")}>
        {crds.length ? (
          <CrdTable crds={crds} apps={all} choose={choose} />
        ) : (
          <p className="cs-empty">{cluster.crds.length ? "No CRD matches." : "No app ships or uses a CRD."}</p>
        )}
      </Section>
      <Section title="Order on a cold cluster" aside={outOf(apps.length, cluster.apps.length, "app")}>
        {apps.length ? (
          <Graph apps={apps} chosen={choice.app} choose={choose} />
        ) : (
          <p className="cs-empty">No app matches.</p>
        )}
        <ol className="cs-steps">
          {steps.map(
            (step, at) =>
              step.length > 0 && (
                <li key={at} value={at + 1}>
                  <AppNames names={step} choose={choose} most={24} />
                </li>
              ),
          )}
        </ol>
      </Section>
    </>
  );
}
