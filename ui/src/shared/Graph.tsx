// The apps from left to right in the order of a cold start, each after those that it needs.

import React, { useMemo } from "react";
import { Choose } from "./address";
import { Box, layOut } from "./layout";
import { App } from "./model";

export function Graph({ apps, chosen, choose }: { apps: App[]; chosen: string; choose: Choose }) {
  const { boxes, edges, width, height } = useMemo(() => layOut(apps, chosen), [apps, chosen]);
  const isChosen = (box: Box) => box.apps.length === 1 && box.apps[0]!.name === chosen;
  if (!boxes.length) {
    return (
      <p className="cs-empty">{apps.length > 1 ? "None of these apps needs another." : "There is nothing to order."}</p>
    );
  }
  return (
    <div className="cs-graph" tabIndex={0} role="group" aria-label="Which apps need which">
      <svg width={width} height={height}>
        <marker
          id="cs-arrow"
          viewBox="0 0 8 8"
          refX="8"
          refY="4"
          markerWidth="7"
          markerHeight="7"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0L8 4L0 8z" />
        </marker>
        {edges.map(({ from, to, points }, at) => (
          <path
            key={at}
            className={isChosen(from) || isChosen(to) ? "cs-edge cs-chosen" : "cs-edge"}
            d={curve([
              { x: from.x + from.width / 2, y: from.y },
              ...points.slice(2, -2),
              { x: to.x - to.width / 2, y: to.y },
            ])}
            markerEnd="url(#cs-arrow)"
          />
        ))}
        {boxes.map((box) => (
          <Node key={box.apps[0]!.name} box={box} isChosen={isChosen(box)} choose={choose} />
        ))}
      </svg>
    </div>
  );
}

function Node({ box, isChosen, choose }: { box: Box; isChosen: boolean; choose: Choose }) {
  const names = box.apps.map(({ name }) => name);
  const toggle = () => choose({ app: isChosen ? "" : names[0], crd: "", search: "" });
  const onKeyDown = (event: React.KeyboardEvent) => {
    if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      toggle();
    }
  };
  const control =
    names.length === 1
      ? { role: "button", ref: makeFocusable, "aria-pressed": isChosen, onClick: toggle, onKeyDown }
      : {};
  return (
    <g
      className={`cs-node cs-${box.tone} ${names.length > 1 ? "cs-several" : ""}`}
      transform={`translate(${box.x - box.width / 2} ${box.y - box.height / 2})`}
      {...control}
    >
      <title>{names.join(", ")}</title>
      <rect width={box.width} height={box.height} rx={6} />
      <circle cx={13} cy={15} r={4} />
      <text x={23} y={19}>
        {box.label}
      </text>
      <text x={23} y={35} className="cs-note">
        {box.note}
      </text>
    </g>
  );
}

/** Preact would write the attribute as `tabIndex`, which means nothing in SVG. */
function makeFocusable(node: SVGGElement | null) {
  node?.setAttribute("tabindex", "0");
}

/** A path that leaves and meets each point level. */
function curve(points: { x: number; y: number }[]): string {
  return points
    .map(({ x, y }, at) => {
      const before = points[at - 1];
      return before ? `C${(before.x + x) / 2} ${before.y} ${(before.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
    })
    .join("");
}
