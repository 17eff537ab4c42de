// What is shown while an answer of Argo CD's is loading, or when it has failed.

import React from "react";
import { Answer } from "./api";

export function Status({ answer, of }: { answer: Answer<unknown>; of: string }) {
  if (answer.error) {
    return (
      <div className="cs-card cs-banner cs-bad" role="alert">
        <strong>Cannot load {of}.</strong> {answer.error}.{" "}
        {answer.data ? "What is shown may be out of date." : "It is tried again every few seconds."}
      </div>
    );
  }
  return answer.data ? null : (
    <p className="cs-card cs-empty" role="status">
      Loading {of}…
    </p>
  );
}
