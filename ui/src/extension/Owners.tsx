// The page in Argo CD's sidebar: who owns each CRD, and which app needs which.

import React, { useMemo } from "react";
import { useChoice } from "../shared/address";
import { Explorer } from "../shared/Explorer";
import { counted } from "../shared/model";
import { AppNames, Badge, Root, Section } from "../shared/parts";
import { addressOf, Application, APPLICATIONS, useApi } from "./api";
import { clustersOf } from "./clusters";
import { Status } from "./Status";
import { TAB } from "./Tab";

export function Owners() {
  const [choice, choose] = useChoice();
  const answer = useApi<{ items?: Application[] | null }>(APPLICATIONS);
  const clusters = useMemo(() => clustersOf(answer.data?.items ?? []), [answer.data]);
  return (
    <Root className="cs-extension">
      <Status answer={answer} of="the Applications" />
      {answer.data && !clusters.length && (
        <Section title="No Applications">
          <p className="cs-empty">Once there are some that you may see, this page shows who owns their CRDs.</p>
        </Section>
      )}
      {clusters.length > 0 && (
        <Explorer
          clusters={clusters}
          choice={choice}
          choose={choose}
          lead={(app, { apps, crds }) => {
            if (app) {
              return (
                <Section title={app.name}>
                  <Badge tone={app.tone}>{app.state}</Badge>{" "}
                  <a href={`${addressOf(app.application)}?view=${encodeURIComponent(TAB)}`}>
                    See its waves and what it waits for
                  </a>
                </Section>
              );
            }
            const conflicts = crds.filter(({ state }) => state === "conflict").length;
            const unsettled = apps.filter(({ tone }) => tone !== "good").map(({ name }) => name);
            return (
              <div className={`cs-card cs-banner cs-${conflicts ? "bad" : unsettled.length ? "warning" : "good"}`}>
                <h1>{conflicts ? `${counted(conflicts, "CRD")} with more than one owner` : "No CRD has two owners"}</h1>
                <p className="cs-empty">Among the {counted(apps.length, "app")} that you may see on this cluster.</p>
                {unsettled.length > 0 && (
                  <p>
                    Not yet Synced and Healthy: <AppNames names={unsettled} choose={choose} most={8} />
                  </p>
                )}
              </div>
            );
          }}
        />
      )}
    </Root>
  );
}
