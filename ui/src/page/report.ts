// The data that `cmp audit --format html` puts in the page. cmp/commands/audit/report/page.py writes it.

import { App, Cluster, Tone } from "../shared/model";

export interface AuditedApp extends App {
  file: string;
  why: string;
  assumes: string[];
  waitsFor: string[];
  /** Each step of its sync: its title, and its objects with the reason that they are there. */
  steps: [string, [string, string][]][];
}

export interface Finding {
  rule: string;
  severity: "error" | "warning" | "info";
  subject: string;
  apps: string[];
  message: string;
}

export interface Report {
  tone: Tone;
  verdict: string;
  summary: string[];
  missed: { apps: string[]; reason: string }[];
  findings: Finding[];
  clusters: Cluster<AuditedApp>[];
}
