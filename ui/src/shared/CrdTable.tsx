// The CRDs by API group. Groups with a problem come first, and only open groups are drawn.

import React, { useState } from "react";
import { Choose } from "./address";
import { Crd, groupBy } from "./model";
import { AppNames, Badge } from "./parts";

// With no more CRDs than this, every group starts open.
const FEW = 25;

export function CrdTable({ crds, apps, choose }: { crds: Crd[]; apps: Set<string>; choose: Choose }) {
  const [toggled, setToggled] = useState(new Map<string, boolean>());
  const groups = [...groupBy(crds, (crd) => crd.group)].sort(
    ([name, members], [other, others]) =>
      +others.some(isTroubled) - +members.some(isTroubled) || name.localeCompare(other),
  );
  const hasLosses = crds.some((crd) => crd.losses.length);
  const cells = (members: Crd[], isSummary: boolean) => {
    const all = (list: (crd: Crd) => string[]) => [...new Set(members.flatMap(list))];
    const owners = all((crd) => [crd.owner]).filter(Boolean);
    const stripped = all((crd) => crd.strippedFrom);
    return (
      <>
        <td>
          <AppNames names={owners.filter((name) => apps.has(name))} choose={choose} />{" "}
          {owners.filter((name) => !apps.has(name)).join(", ")}{" "}
          {members.some((crd) => crd.state === "conflict") && <Badge tone="bad">conflict</Badge>}{" "}
          {members.some((crd) => crd.state === "missing") && <Badge tone="warning">missing</Badge>}
        </td>
        <td>
          <AppNames names={all((crd) => crd.appliedBy)} choose={choose} />
          {stripped.length > 0 && (
            <div className="cs-aside">
              stripped from <AppNames names={stripped} choose={choose} />
            </div>
          )}
        </td>
        <td>
          <AppNames names={all((crd) => crd.usedBy)} choose={choose} />
        </td>
        {hasLosses && <td>{isSummary ? <LossCount crds={members} /> : <Losses crd={members[0]!} />}</td>}
      </>
    );
  };
  return (
    <div className="cs-scroll">
      <table>
        <thead>
          <tr>
            <th scope="col">CRD</th>
            <th scope="col">Owner</th>
            <th scope="col">Copies</th>
            <th scope="col">Used by</th>
            {hasLosses && <th scope="col">Lost if the wrong copy wins</th>}
          </tr>
        </thead>
        {groups.map(([group, members]) => {
          const isOpen = toggled.get(group) ?? crds.length <= FEW;
          return (
            <tbody key={group}>
              <tr className="cs-group">
                <th scope="rowgroup" colSpan={isOpen ? 4 + +hasLosses : 1}>
                  <button aria-expanded={isOpen} onClick={() => setToggled(new Map(toggled).set(group, !isOpen))}>
                    {group} <small>{members.length}</small>
                  </button>
                </th>
                {!isOpen && cells(members, true)}
              </tr>
              {isOpen &&
                members.map((crd) => (
                  <tr key={crd.name}>
                    <th scope="row">
                      <button
                        className="cs-link"
                        title={crd.name}
                        onClick={() => choose({ crd: crd.name, app: "", search: "" })}
                      >
                        {crd.name.endsWith(`.${group}`) ? crd.name.slice(0, -group.length - 1) : crd.name}
                      </button>
                    </th>
                    {cells([crd], false)}
                  </tr>
                ))}
            </tbody>
          );
        })}
      </table>
    </div>
  );
}

function Losses({ crd }: { crd: Crd }) {
  return (
    <>
      {crd.losses.map(({ app, lost }) => (
        <div key={app}>
          <span className="cs-aside">if {app} wins:</span> {lost}
        </div>
      ))}
    </>
  );
}

function LossCount({ crds }: { crds: Crd[] }) {
  const count = crds.filter((crd) => crd.losses.length).length;
  return count ? <>something in {count} of these</> : null;
}

function isTroubled(crd: Crd): boolean {
  return crd.state !== "owned";
}
