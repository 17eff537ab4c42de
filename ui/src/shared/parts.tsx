// Small pieces that every view uses.

import React, { ReactNode, useState } from "react";
import { Choose } from "./address";
import { Tone } from "./model";
import styles from "./styles.css";

export function Root({ className, children }: { className: string; children: ReactNode }) {
  return (
    <div className={`crd-steward ${className}`}>
      <style>{styles}</style>
      {children}
    </div>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ReactNode }) {
  return <span className={`cs-badge cs-${tone}`}>{children}</span>;
}

export function Section({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className="cs-card" aria-label={title}>
      <h2>
        {title} {aside && <small>{aside}</small>}
      </h2>
      {children}
    </section>
  );
}

/** The first few items, and a button for the rest. */
export function FirstFew<T>({
  items,
  most,
  children,
}: {
  items: T[];
  most: number;
  children: (item: T, at: number) => ReactNode;
}) {
  const [isWhole, setWhole] = useState(false);
  const shown = isWhole || items.length <= most + 1 ? items : items.slice(0, most);
  return (
    <>
      {shown.map(children)}
      {shown.length < items.length && (
        <button className="cs-more" onClick={() => setWhole(true)}>
          {items.length - shown.length} more
        </button>
      )}
    </>
  );
}

export function AppNames({ names, choose, most = 3 }: { names: string[]; choose: Choose; most?: number }) {
  return (
    <span className="cs-names">
      <FirstFew items={names} most={most}>
        {(name) => (
          <button key={name} className="cs-link" onClick={() => choose({ app: name, crd: "", search: "" })}>
            {name}
          </button>
        )}
      </FirstFew>
    </span>
  );
}

/** A message of crd-steward's, with what it has between backticks set as code. */
export function Message({ text }: { text: string }) {
  return <>{text.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>;
}
