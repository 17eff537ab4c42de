// Writes the two bundles that are committed, so that neither the wheel nor the chart needs Node.
// With an argument, it writes them under that folder instead.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";

const here = import.meta.dirname;
const root = process.argv[2] ?? dirname(here);
const bundles = [
  // The page brings Preact, which is a tenth of React's size. The extension uses Argo CD's own React.
  ["src/page/main.tsx", "cmp/commands/audit/report/page.js", { react: "preact/compat", "react-dom": "preact/compat" }],
  ["src/extension/main.tsx", "charts/crd-steward/files/extension.js", { react: "./src/extension/react.cjs" }],
];

function licences(inputs) {
  const names = Object.keys(inputs).flatMap((path) => path.match(/node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? []);
  return [...new Set(names)].sort().map((name) => {
    const folder = join(here, "node_modules", name);
    const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    return `/*! ${name} ${version}\n\n${readFileSync(join(folder, "LICENSE"), "utf8").trim()}\n*/\n`;
  });
}

for (const [entry, output, alias] of bundles) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: here,
    entryPoints: [entry],
    alias,
    bundle: true,
    minify: true,
    legalComments: "none",
    loader: { ".css": "text" },
    target: "es2020",
    metafile: true,
    write: false,
  });
  const notice = "// Written by `npm run build` in ui/. Change the source there.\n";
  mkdirSync(dirname(join(root, output)), { recursive: true });
  writeFileSync(join(root, output), [notice, ...licences(metafile.inputs), outputFiles[0].text].join(""));
}
