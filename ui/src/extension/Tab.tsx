// The tab on an Application: what it waits for now, and what the rewrite kept, stripped and moved.

import React, { useEffect, useState } from "react";
import { counted } from "../shared/model";
import { Badge, FirstFew, Message, Root, Section } from "../shared/parts";
import { Application, APPLICATIONS, useApi } from "./api";
import { Status } from "./Status";
import { Wait, waitsOf } from "./waits";

export const TAB = "CRDs and waves";

/** By key, the lines of the ConfigMaps in which the app's sources report. */
type Summary = (key: string) => string[];

interface ManagedResources {
  items?: { targetState?: string }[];
}

export function Tab({ application }: { application: Application }) {
  const { name, namespace } = application.metadata;
  const query = new URLSearchParams({ appNamespace: namespace, kind: "ConfigMap" });
  const managed = useApi<ManagedResources>(
    `api/v1/applications/${encodeURIComponent(name)}/managed-resources?${query}`,
  );
  const lacksAProvider = waitsOf(application, []).some(({ missing }) => missing.some(({ from }) => !from));
  const others = useApi<{ items?: Application[] | null }>(lacksAProvider ? APPLICATIONS : "");
  const waits = waitsOf(application, others.data?.items ?? []);
  const summary = managed.data && summaryOf(managed.data);
  return (
    <Root className="cs-extension">
      {waits.map((wait, at) => (
        <Waiting key={at} wait={wait} />
      ))}
      <Status answer={managed} of="its report" />
      {summary && <Rewrite summary={summary} isWaiting={waits.length > 0} />}
      {managed.data && !summary && (
        <Section title="Nothing to report">
          <p className="cs-empty">
            This app is not behind crd-steward's proxy or plugin, or it needs no change, or its report is switched off.
          </p>
        </Section>
      )}
    </Root>
  );
}

function Waiting({ wait: { isOver, sentence, since, missing } }: { wait: Wait }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(0, Math.round((now - Date.parse(since)) / 1000));
  return (
    <section className={`cs-card cs-banner cs-${isOver ? "bad" : "warning"}`} aria-label="What it waits for">
      <h2>
        {isOver ? "The sync was stopped" : "The sync is waiting"}
        {!isOver && since && (
          <small>
            since {new Date(since).toLocaleTimeString()}, for{" "}
            {seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`}
          </small>
        )}
      </h2>
      {sentence && (
        <p>
          <Message text={sentence} />
        </p>
      )}
      {missing.map(({ what, from }) => (
        <div key={what}>
          {what}{" "}
          {!what.startsWith("migration") && (
            <span className="cs-aside">from {from ? <strong>{from}</strong> : "no app that you can see"}</span>
          )}
        </div>
      ))}
    </section>
  );
}

function Rewrite({ summary, isWaiting }: { summary: Summary; isWaiting: boolean }) {
  const findings = summary("findings").map((line) => line.match(/^(\w+) (\S+): (.*)$/) ?? ["", "info", "", line]);
  const list = (title: string, lines: string[], none: string) => (
    <Section title={title} aside={lines.length > 0 && String(lines.length)}>
      {lines.length ? (
        <FirstFew items={lines} most={12}>
          {(line, at) => <div key={at}>{line}</div>}
        </FirstFew>
      ) : (
        <p className="cs-empty">{none}</p>
      )}
    </Section>
  );
  return (
    <>
      {findings.length > 0 && (
        <Section title="Findings" aside={counted(findings.length, "finding")}>
          {findings.map(([, severity, rule, message], at) => (
            <div key={at} className="cs-row">
              <div>
                <Badge tone={severity === "error" ? "bad" : severity === "warning" ? "warning" : "neutral"}>
                  {severity}
                </Badge>
              </div>
              <div>
                <Message text={message ?? ""} /> <small>{rule}</small>
              </div>
            </div>
          ))}
        </Section>
      )}
      <div className="cs-columns">
        {list("CRDs kept", summary("kept"), "It applies no CRD.")}
        {list("CRDs stripped", [...summary("stripped"), ...summary("skipped")], "None was stripped.")}
      </div>
      {list("Moved to an earlier wave", summary("moved"), "No workload or resource had to move.")}
      {list(isWaiting ? "All that its gates check" : "Each sync checks first", summary("waitsFor"), "It has no gate.")}
    </>
  );
}

function summaryOf({ items }: ManagedResources): Summary | undefined {
  const reports = (items ?? [])
    .map(({ targetState }) => JSON.parse(targetState || "null"))
    .filter(
      (found) => found?.metadata?.labels?.["app.kubernetes.io/managed-by"] === "crd-steward" && found.data?.edits,
    );
  return reports.length
    ? (key) => reports.flatMap(({ data }) => String(data[key] ?? "").split("\n")).filter(Boolean)
    : undefined;
}
