// Reads Argo CD's API with the user's own session, so a tenant gets only its own apps.

import { useEffect, useState } from "react";

const REFRESH_MILLISECONDS = 10_000;
const FIELDS = [
  "metadata.name",
  "metadata.namespace",
  "spec.destination",
  "status.resources",
  "status.sync.status",
  "status.health",
  "status.operationState.phase",
];

export const APPLICATIONS = `api/v1/applications?fields=${FIELDS.map((field) => `items.${field}`).join()}`;

export interface Resource {
  group?: string;
  kind: string;
  namespace?: string;
  name: string;
  status?: string;
  hook?: boolean;
  requiresPruning?: boolean;
}

export interface Result extends Resource {
  hookType?: string;
  hookPhase?: string;
  message?: string;
}

export interface Application {
  metadata: { name: string; namespace: string };
  spec?: { destination?: { name?: string; server?: string } };
  status?: {
    resources?: Resource[];
    sync?: { status?: string };
    health?: { status?: string };
    operationState?: { phase?: string; startedAt?: string; syncResult?: { resources?: Result[] } };
  };
}

/** With an error, `data` is the last answer that came, if any did. With neither, it is loading. */
export interface Answer<T> {
  data?: T;
  error?: string;
}

/** Fetches a path now, and again every few seconds while the browser's tab is visible. With "" it fetches nothing. */
export function useApi<T>(path: string): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T> & { path?: string }>({});
  useEffect(() => {
    const stop = new AbortController();
    let timer = 0;
    async function load(isFirst: boolean) {
      try {
        if (isFirst || !document.hidden) {
          const response = await fetch(new URL(path, document.baseURI), { signal: stop.signal });
          if (!response.ok) {
            throw new Error(reasonFor(response.status));
          }
          setAnswer({ path, data: await response.json() });
        }
      } catch (error) {
        if (!stop.signal.aborted) {
          setAnswer((last) => ({
            path,
            data: last.path === path ? last.data : undefined,
            error: (error as Error).message,
          }));
        }
      }
      timer = stop.signal.aborted ? 0 : window.setTimeout(load, REFRESH_MILLISECONDS, false);
    }
    if (path) {
      void load(true);
    }
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path]);
  return answer.path === path ? answer : {};
}

function reasonFor(status: number): string {
  return (
    { 401: "Your session has ended. Log in again", 403: "You may not read this" }[status] ??
    `Argo CD answered with HTTP ${status}`
  );
}

export function addressOf({ metadata }: Application): string {
  return `applications/${encodeURIComponent(metadata.namespace)}/${encodeURIComponent(metadata.name)}`;
}
