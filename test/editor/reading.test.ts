import assert from "node:assert/strict";
import { appendFileSync, rmSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { startOfDay } from "../../src/protocol/dates";
import { claudePath, claudeTurn, lines } from "../support/histories";
import { claudeRig } from "../support/rigs/claude";
import { piRig } from "../support/rigs/pi";
import { furnishSample } from "../support/sample";
import { recordEachStep } from "../support/steps";
import { claudeRecords } from "../support/transcripts";
import { until } from "../support/until";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";

const TITLE = "Add shipping to the total";
const ANSWER = `Shipping is now part of **total()**, at src/cart.ts:7.

| Order | Shipping |
|---|--:|
| Under $50 | 499 |
| From $50 | 0 |

- The threshold is \`FREE_FROM\` in [shipping.ts](src/shipping.ts).
- Amounts stay whole cents.

See app/(shop)/cart/page.tsx, app/[id]/page.tsx:2, docs/my notes.md and shipping.ts:2, which call load_order_items.`;
const MARKUP = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>
![pixel](http://127.0.0.1:9/pixel.png) [quit](command:workbench.action.closeAllEditors) [js](javascript:alert(1))`;
const THEMES = {
  light: { media: { colorScheme: "light" }, workbench: "vs" },
  "high-contrast": { media: { forcedColors: "active" }, workbench: "hc-black" },
  dark: { media: {}, workbench: "vs-dark" },
};

describe("reading sessions in the installed VSIX", () => {
  let world: World;
  let editor: Workbench;
  let session;
  const view = () => editor.page.frameLocator("iframe.webview.ready:visible").frameLocator("#active-frame");
  const article = (text: string | RegExp) => view().locator("article", { hasText: text });
  const button = (name: string) => view().getByRole("button", { name }).click();
  const isInView = (locator) =>
    until("it to be in view", () =>
      locator.evaluate(
        (node) => node.getBoundingClientRect().top > 0 && node.getBoundingClientRect().top < innerHeight,
      ),
    );
  const choice = (text: string) => editor.page.locator(".quick-input-list .monaco-list-row", { hasText: text });
  const tab = (text: string) => editor.page.locator(".tab.active", { hasText: text });
  const closeAll = async () => {
    await editor.command("View: Close All Editors");
    await editor.page.locator(".tab").first().waitFor({ state: "detached" });
  };
  const inEachTheme = async (name: string, hasFollowed = async (_theme: string) => {}) => {
    for (const [theme, { media, workbench }] of Object.entries(THEMES)) {
      await editor.page.emulateMedia({ colorScheme: "dark", forcedColors: "none", ...media });
      await editor.page.locator(`.monaco-workbench.${workbench}`).waitFor();
      await hasFollowed(theme);
      await editor.screenshot(`reading ${name} ${theme}`);
    }
  };
  const search = async (text: string) => {
    await editor.command("Handbell: Search Sessions");
    await editor.page.getByPlaceholder("Words from a prompt").fill(text);
  };

  worldForSteps([claudeRig, piRig], async (created) => {
    world = created;
    const starting = Workbench.start(world, { settings: { "window.autoDetectColorScheme": true } });
    await furnishSample(world);
    for (const path of ["app/(shop)/cart/page.tsx", "app/[id]/page.tsx", "docs/my notes.md", "old/shipping.ts"])
      world.write(path, `// First\n// In ${path}\n`);
    claudeRig.tasks.permitEverything(world.home);
    const { read, edit, write, shell } = claudeRig.tools;
    const cart = join(world.project, "src/cart.ts");
    const calls = [
      read(cart),
      write(join(world.project, "src/shipping.ts"), "const FREE_FROM = 5000;\nexport const shipping = 499;\n"),
      edit(cart, "line.quantity, 0)", "line.quantity, shipping)"),
      shell("echo 12 passing"),
    ];
    world.model.on(TITLE, ...calls.map((call) => ({ calls: [call] })), { text: ANSWER });
    await world.runOutside(TITLE);
    world.write(cart, `// Someone else's comment\n${world.read(cart)}`);
    session = await world.session({ title: TITLE });
    editor = await starting;
    await editor.page.emulateMedia({ colorScheme: "dark" });
    await editor.open();
    await editor.openHandbell();
    await editor.declineToConnect();
  });
  recordEachStep("reading", () => editor);

  it("opens an idle session on a click, starts nothing, and follows the theme", async () => {
    await editor.row(TITLE).click();

    await view().locator("strong", { hasText: "total()" }).waitFor();
    assert.match(await view().locator("#facts").innerText(), /^closed · Claude Code · .* tokens, under \$0\.01$/);
    assert.match(await article("Edit").locator("ins").innerText(), /quantity, shipping/);
    assert.equal(await view().getByText("12 passing", { exact: true }).isVisible(), false);
    assert.deepEqual(await world.processes(/^\S*claude/), []);
    await inEachTheme("conversation", (theme) => view().locator(`body.vscode-${theme}`).waitFor());
  });

  it("works by keyboard, names its parts, and opens a file at its line", async () => {
    const { keyboard } = editor.page;
    await view().getByRole("feed").getByRole("article", { name: "You said" }).focus();
    for (let step = 0; step < 4; step++) await keyboard.press("PageDown");
    await keyboard.press("Enter");
    await view().getByRole("article", { name: "Tool call: Bash" }).getByRole("group", { name: "Output" }).waitFor();

    for (const key of ["PageDown", "Tab", "Enter"]) await keyboard.press(key);

    await tab("cart.ts").waitFor();
    await editor.page.locator(".statusbar-item", { hasText: "Ln 7, Col 1" }).waitFor();
  });

  it("finds the sessions that changed a file, from the editor's menu", async () => {
    await editor.page.locator(".editor-instance .view-lines").click({ button: "right" });
    await editor.menuItem("Sessions That Changed This File");
    await choice(TITLE).waitFor();
    assert.equal(await choice("").count(), 1);
    await editor.pick(TITLE);

    await view().locator("article.match", { hasText: "quantity, shipping" }).waitFor();
  });

  it("opens files with brackets or spaces in their names, or named without their folder", async () => {
    for (const [link, text] of [
      ["app/(shop)/cart/page.tsx", /In.app\/\(shop\)/],
      ["app/[id]/page.tsx:2", /In.app\/\[id\]/],
      ["docs/my notes.md", /In.docs\/my.notes/],
      ["shipping.ts:2", /FREE_FROM/],
    ] as const) {
      await view().getByText(link, { exact: true }).click();
      await editor.editorShows(text);
      await editor.page.locator(".tab", { hasText: TITLE }).click();
    }
  });

  it("shows the session's own changes, and says what it cannot attribute", async () => {
    await button("Changes");

    const diff = editor.page.locator(".multiDiffEditor");
    await diff.locator(".view-lines", { hasText: /quantity,\sshipping/ }).waitFor();
    await diff.locator(".view-lines", { hasText: "FREE_FROM" }).waitFor();
    assert.doesNotMatch(await diff.innerText(), /Someone/);
    const notice = editor.toast(/1 shell or MCP call.*cart\.ts: Something else has changed it/);
    await notice.waitFor();
    await inEachTheme("changes");
    await notice.getByRole("button", { name: "Details" }).click();
    await editor.editorShows(/echo\s12\spassing/);
  });

  it("exports it as Markdown", async () => {
    await editor.rowMenu(TITLE, "Export Session as Markdown");
    await editor.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();

    await tab(`${TITLE}.md`).waitFor();
    assert.ok(world.read(`${TITLE}.md`).includes(ANSWER));
  });

  it("adopts from the conversation, follows it as it grows, and lets nothing in it take effect", async () => {
    const requested = [];
    editor.page.on("request", (request) => request.url().includes("pixel") && requested.push(request.url()));
    world.model.on("Quote the page", { text: MARKUP });
    await closeAll();
    await editor.row(TITLE).click();
    await button("Adopt");
    await view().getByRole("button", { name: "Show Terminal" }).waitFor();
    await world.session({ id: session.id, state: "ready" });

    await world.json(["send", session.id, "Quote the page <b>now</b>"]);

    await isInView(article("onerror"));
    await article("Quote the page <b>now</b>").waitFor();
    assert.match(await view().getByRole("status").textContent(), /^Claude Code said/);
    assert.equal(await view().locator("#feed :is(img, script, b, [href]:not([href^=http]))").count(), 0);
    assert.deepEqual(requested, []);
    await editor.page.setViewportSize({ width: 760, height: 860 });
    await isInView(article("onerror"));
    await editor.screenshot("reading narrow");
    await editor.page.setViewportSize({ width: 1400, height: 860 });
    await world.json(["stop", session.id]);
  });

  it("searches as one types, across agents, and opens at the match", async () => {
    await search("cen");
    await choice("Explain the checkout flow").waitFor();
    await inEachTheme("search");
    await editor.page.getByPlaceholder("Words from a prompt").fill("imports the Line");
    await choice("Find unused exports").filter({ hasText: "Nothing imports the Line type" }).click();

    await view().locator("article.match mark", { hasText: "imports" }).waitFor();
    assert.match(await view().locator("#facts").innerText(), /· pi ·/);

    await search("loadOrderItems");
    await choice(TITLE).click();
    await view().locator("article.match mark", { hasText: "load_order_items" }).waitFor();

    await search("");
    await editor.pick("in:tools");
    await choice("in:tools").waitFor({ state: "detached" });
    await editor.page.keyboard.type("agent:claude shipping.ts");
    await choice(TITLE).filter({ hasText: "project/src/shipping.ts" }).waitFor();
    await editor.page.keyboard.press("Escape");
  });

  it("charts usage by day, and leads by keyboard from a day to its costliest session", async () => {
    const { keyboard } = editor.page;
    for (const [number, model] of [
      "claude-sonnet-4-5",
      "claude-opus-4-6",
      "claude-haiku-4-5",
      "<b>homemade</b>",
    ].entries()) {
      const days = Array.from({ length: 20 - 4 * number }, (_, day) => {
        const message = {
          model,
          usage: { input_tokens: 20_000 * (1 + ((day * 7 + number) % 9)), output_tokens: 4000 },
        };
        const timestamp = new Date(startOfDay(`${(day + 1) * (number + 1)}d`)).toISOString();
        return claudeTurn(100 * number + day, { prompt: `Work with ${model}`, timestamp, message });
      });
      world.write(join(world.home, claudePath(number)), lines(...days.reverse().flat()));
    }
    await closeAll();
    await editor.command("Handbell: Show Usage and Cost");
    await view().getByLabel("Split by").selectOption("model");
    await view()
      .getByRole("row", { name: /<b>homemade<\/b> .* unknown/ })
      .first()
      .waitFor();
    await inEachTheme("usage", (theme) => view().locator(`body.vscode-${theme}`).waitFor());

    await view().getByLabel("Chart").focus();
    for (const key of ["Tab", "ArrowLeft", "Enter"]) await keyboard.press(key);
    await view()
      .getByRole("heading", { name: /^Costliest sessions on/ })
      .waitFor();
    const sessions = view().getByRole("table", { name: "Costliest" }).getByRole("button");
    assert.deepEqual(await sessions.allTextContents(), ["Work with claude-sonnet-4-5"]);
    await view().locator('.day[aria-pressed="true"]:focus').waitFor();
    await sessions.press("Enter");
    await tab("Work with claude-sonnet-4-5").waitFor();
    for (const number of [0, 1, 2, 3]) rmSync(join(world.home, claudePath(number)));
    await closeAll();
  });

  it("opens a huge transcript at its end or at a match, and loads more on scroll @full", async () => {
    const { prompt, answer } = claudeRecords(world.project);
    const turns = (from: number) =>
      Array.from(
        { length: 400 },
        (_, n) => prompt(`Step ${from + n}.`) + answer("Done.").replace("{", `{${" ".repeat(9000)}`),
      );
    const path = world.write(
      join(dirname(session.transcript), "huge.jsonl"),
      prompt("A long haul") + turns(0).join(""),
    );
    truncateSync(path, 500e6);
    appendFileSync(path, `\n${turns(400).join("")}`);
    await closeAll();
    // It has the time of its file, and so another place, until it has been read whole.
    await editor.row(/A long haul.*\d(mo|y)/).click();
    await isInView(article("Step 799."));
    assert.equal(await article("Step 700.").count(), 0);

    const first = await view().locator("article.prompt p").first().innerText();
    await view()
      .locator("#scroller")
      .evaluate((scroller) => scroller.scrollTo(0, 0));
    await article("Step 700.").waitFor();
    await isInView(article(first));

    await search("Step 123");
    await choice("Step 123.").click();
    await isInView(view().locator("article.match", { hasText: "Step 123." }));
    await button("Go to Newest");
    await isInView(article("Step 799."));
  });

  it("opens a finished task's conversation, which comes back after a reload, as do changes @full", async () => {
    await closeAll();
    await editor.rowMenu(TITLE, "Show Changes");
    await tab("Changes").dblclick();
    await editor.clearToasts();
    await world.json(["task", "run", "--agent", "pi", "Where is the total computed?"]);
    // A row that still runs shows the answer too, and opens the log.
    const row = editor.row("Where is the total").and(editor.page.getByLabel(", completed,"));
    await row.locator(".label-name").click();
    await article("In total(), at").waitFor();
    assert.match(await view().locator("#facts").innerText(), /^task completed · pi/);

    await editor.reload();

    await article("In total(), at").waitFor();
    await button("Result");
    await editor.editorShows(/In\stotal/);
    await editor.page.locator(".tab", { hasText: "Changes" }).click();
    await editor.page.locator(".multiDiffEditor .view-lines", { hasText: "FREE_FROM" }).waitFor();
  });

  it("hands a session to another agent, with the brief as the user left it", async () => {
    world.models.pi.on("Take over this work", { text: "I have taken over." });
    await editor.rowMenu(TITLE, "Hand Off");
    await editor.pick("pi");
    await editor.editorShows(/src\/shipping\.ts/);
    await editor.page.keyboard.type("Mind the tax. ");
    const start = editor.lens("Start pi with this brief");
    await start.waitFor();
    await inEachTheme("brief");
    await start.dblclick();

    await editor.terminalShows("I have taken over.");
    const [request] = world.models.pi.requestsFor("Take over this work");
    assert.match(request.prompts[0], /^Mind the tax\. Take over.*src\/cart\.ts.*Shipping is now part/s);
    await tab("hand-off.md").waitFor({ state: "detached" });
    assert.equal((await world.sessions()).filter(({ owner }) => owner?.keeper).length, 1);
  });

  it("says from the Explorer's menu that no session changed a file", async () => {
    await editor.openView("Explorer");
    await editor.rowMenu("README.md", "Sessions That Changed This File");
    await editor.toast("No session has edited README.md").waitFor();
  });
});
