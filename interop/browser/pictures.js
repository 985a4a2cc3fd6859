// Makes the pictures of the README and the manual: `make pictures`.

import { join } from "node:path";
import { convert, launch, RECORDINGS } from "./harness.js";

const DOCS = join(RECORDINGS, "../../docs");
const PICTURES = [
  {
    name: "flame",
    url: convert("svg", join(RECORDINGS, "shop.speedscope.json"), "--focus", "^main$"),
    height: 310,
  },
  { name: "report", url: convert("html", join(RECORDINGS, "shop.prof")), height: 720 },
];

const browser = await launch();
for (const { name, url, height } of PICTURES) {
  const page = await browser.newPage({ viewport: { width: 1200, height } });
  await page.goto(url);
  await page.locator("#loading").waitFor({ state: "hidden" });
  await page.screenshot({ path: join(DOCS, `${name}.png`) });
}
await browser.close();
