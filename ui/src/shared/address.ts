// Keeps the reader's choice after the # of the address, so that a link or the back button brings it back.

import { useCallback, useEffect, useState } from "react";
import { Choice } from "./model";

export type Choose = (change: Partial<Choice>) => void;

function read(): Choice {
  const values = new URLSearchParams(location.hash.slice(1));
  const get = (name: keyof Choice) => values.get(name) ?? "";
  return { cluster: get("cluster"), search: get("search"), app: get("app"), crd: get("crd") };
}

export function useChoice(): [Choice, Choose] {
  const [choice, setChoice] = useState(read);
  useEffect(() => {
    const follow = () => setChoice(read());
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  const choose = useCallback<Choose>((change) => {
    const next = { ...read(), ...change };
    const address = new URL(location.href);
    address.hash = new URLSearchParams(Object.entries(next).filter(([, value]) => value)).toString();
    // Typing makes no history.
    const isTyping = Object.keys(change).join() === "search";
    history[isTyping ? "replaceState" : "pushState"](history.state, "", address);
    setChoice(next);
  }, []);
  return [choice, choose];
}
