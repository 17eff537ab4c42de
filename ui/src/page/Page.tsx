// The report: the verdict, what needs attention, and then the CRDs and the apps.

import React from "react";
import { Choose, useChoice } from "../shared/address";
import { Explorer } from "../shared/Explorer";
import { Choice, counted, matches } from "../shared/model";
import { AppNames, Badge, FirstFew, Message, Root, Section } from "../shared/parts";
import { AuditedApp, Report } from "./report";

const TONES = { error: "bad", warning: "warning", info: "neutral" } as const;

export function Page({ report, isDark }: { report: Report; isDark: boolean }) {
  const [choice, choose] = useChoice();
  const attention = <Attention report={report} choice={choice} choose={choose} />;
  return (
    <Root className={isDark ? "cs-page cs-dark" : "cs-page"}>
      <main>
        <header className={`cs-card cs-banner cs-${report.tone}`}>
          <small>crd-steward audit</small>
          <h1>{report.verdict}</h1>
          {report.summary.map((line) => (
            <p key={line} className="cs-empty">
              {line}
            </p>
          ))}
        </header>
        {report.clusters.length ? (
          <Explorer
            clusters={report.clusters}
            choice={choice}
            choose={choose}
            lead={(app) => (
              <>
                {app && <AppDetails app={app} choose={choose} />}
                {attention}
              </>
            )}
          />
        ) : (
          attention
        )}
      </main>
    </Root>
  );
}

function Attention({ report, choice, choose }: { report: Report; choice: Choice; choose: Choose }) {
  const isChosen = (subject: string, apps: string[], message: string) =>
    (!choice.app || apps.includes(choice.app)) &&
    (!choice.crd || subject.includes(choice.crd) || message.includes(choice.crd)) &&
    matches(choice.search, subject, ...apps);
  const missed = report.missed.filter(({ apps, reason }) => isChosen("", apps, reason));
  const findings = report.findings.filter(({ subject, apps, message }) => isChosen(subject, apps, message));
  if (!missed.length && !findings.length) {
    return null;
  }
  const needsAction = missed.length > 0 || findings.some(({ severity }) => severity !== "info");
  return (
    <Section
      title={needsAction ? "Needs attention" : "Notes"}
      aside={findings.length > 0 && counted(findings.length, "finding")}
    >
      <FirstFew items={missed} most={3}>
        {({ apps, reason }) => (
          <div key={reason} className="cs-row">
            <div>
              <Badge tone="warning">not audited</Badge>
            </div>
            <div>
              <strong>{apps.join(", ")}</strong>
              <div>
                <Message text={reason} />
              </div>
            </div>
          </div>
        )}
      </FirstFew>
      <FirstFew items={findings} most={4}>
        {({ rule, severity, subject, apps, message }, at) => (
          <div key={at} className="cs-row">
            <div>
              <Badge tone={TONES[severity]}>{severity}</Badge>
            </div>
            <div>
              <strong>{subject}</strong> <small>{rule}</small>
              <div>
                <Message text={message} />
              </div>
              <AppNames names={apps} choose={choose} most={6} />
            </div>
          </div>
        )}
      </FirstFew>
    </Section>
  );
}

function AppDetails({ app, choose }: { app: AuditedApp; choose: Choose }) {
  const unwaited = app.needs.filter((name) => !app.waitsFor.includes(name));
  return (
    <Section title={app.name} aside={app.file}>
      <p>
        <Badge tone={app.tone}>{app.state}</Badge> {app.why && <Message text={`On a cold cluster ${app.why}.`} />}
      </p>
      {app.waitsFor.length > 0 && (
        <p>
          Waits for <AppNames names={app.waitsFor} choose={choose} most={8} />
        </p>
      )}
      {unwaited.length > 0 && (
        <p>
          Needs <AppNames names={unwaited} choose={choose} most={8} />
        </p>
      )}
      {app.assumes.length > 0 && (
        <p className="cs-aside">No app provides {app.assumes.join(", ")}, so that is taken to be there.</p>
      )}
      {app.steps.map(([title, rows]) => (
        <div key={title} className="cs-row">
          <strong>{title}</strong>
          <div>
            <FirstFew items={rows} most={8}>
              {([objects, reason], at) => (
                <div key={at}>
                  {objects} <span className="cs-aside">{reason}</span>
                </div>
              )}
            </FirstFew>
          </div>
        </div>
      ))}
    </Section>
  );
}
