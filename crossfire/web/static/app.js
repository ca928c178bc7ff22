// Each address is a page of its own, so the browser's back button, reload and tabs just work.
import { historyPage } from "./history.js";
import { runPage } from "./run.js";
import { startPage } from "./start.js";
import { h, takeToken } from "./page.js";

takeToken();
const main = document.querySelector("main");
const [, place, id] = location.pathname.split("/");
document.querySelector(`.top a:not(.brand)[href="${location.pathname}"]`)?.setAttribute("aria-current", "page");
const page = { runs: runPage, history: historyPage }[place] ?? startPage;
page(main, id).catch((error) => main.replaceChildren(h("p.callout.bad", { role: "alert" }, error.message)));
