import { render } from "preact";
import React from "react";
import { Page } from "./Page";
import { Report } from "./report";

const report: Report = JSON.parse(document.getElementById("report")!.textContent!);
const dark = matchMedia("(prefers-color-scheme: dark)");
const draw = () => render(<Page report={report} isDark={dark.matches} />, document.getElementById("page")!);
dark.addEventListener("change", draw);
draw();
