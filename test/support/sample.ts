import { join } from "node:path";
import { commitAll } from "./repository";
import type { World } from "./world";

const FILES = {
  "README.md": `# A sample shop

Click the bell in the bar at the left to see this project's sessions. For a tour, run **Handbell: Open Manual** from the
Command Palette (F1), and choose "Getting started".

The agents here are real; their model is a script. It knows these prompts:

- **Add a discount**: writes src/discount.ts, and is given the rule in AGENTS.yaml first.
- **Raise the shipping**: breaks shipping.json with a shell command, and says that all is well. Once you have approved
  the checks (**Handbell: Approve, Run or Read Checks…**), it is sent back to mend the file. Read the session to undo the turn.
- **Run the migration**: asks for permission, so the session needs you.
- **Run the tests**: works for half a minute.
- **Where is the total computed?**: reads a file and answers. Try it with Spawn Subagent.
- **Have Codex review my last commit**: the agent delegates that, and is woken with the answer.
- **Offer gift wrap**: each agent does it in its own way. The Tasks view has a race on this job. Click it to compare the
  entrants, comment on a line of a diff, ask another agent to review, and keep one.
`,
  "AGENTS.yaml": `context:
  - content: Money is a whole number of cents. Never use floating point for it.
    match: ["src/**/*.ts"]
    on: [edit, create]
checks:
  - name: prices
    run: node check-prices.js
    match: ["shipping.json"]
`,
  "shipping.json": "499\n",
  "check-prices.js": `const file = process.argv[2] ?? "shipping.json";
if (!Number.isInteger(require("./" + file))) {
  console.log(file + ":1: The price is not a whole number of cents.");
  process.exitCode = 1;
}
`,
  "src/cart.ts": `export interface Line {
  name: string;
  cents: number;
  quantity: number;
}

export function total(lines: Line[]): number {
  return lines.reduce((sum, line) => sum + line.cents * line.quantity, 0);
}
`,
};
const PAST = [
  ["Explain the checkout flow", "The cart holds lines, and total() adds them up in cents."],
  ["Find unused exports", "Nothing imports the Line type yet."],
  ["Review the rounding of totals", "Totals are whole cents throughout, so nothing is rounded."],
  ["Draft the release notes", "The first release adds a cart with totals in cents."],
  ["Suggest tests for the cart", "Test an empty cart, and a line whose quantity is zero."],
  ["Describe the price check", "check-prices.js fails unless every price is a whole number of cents."],
];

/** The script goes by the phrase that stands last, and a review's prompt quotes the job. */
export const END_OF_REVIEW_PROMPT = '"VERDICT: request-changes"';
const GIFT_WRAP_CHECK = "node check-prices.js gift-wrap.json";
const GIFT_WRAPS = [
  {
    price: "250",
    note: "Gift wrap is optional.\nIt is charged once for each order.\n",
    answer: "Gift wrap costs 250 cents, and I have described it.",
  },
  { price: "2.5", answer: "Gift wrap costs 2.50." },
  { price: "300", answer: "Gift wrap costs 300 cents." },
  {
    price: "199",
    note: "Ask for gift wrap at the checkout.\n",
    answer: "Gift wrap costs 199 cents. GIFT-WRAP.md says how to ask for it.",
  },
];

/** A small project with a rule and a check, a model that knows a few prompts, and an idle session of each agent. */
export async function furnishSample(world: World, { withSessions = true } = {}) {
  for (const [path, content] of Object.entries(FILES)) world.write(path, content);
  // A worktree starts from a commit.
  await commitAll(world);
  for (const [index, rig] of world.rigs.entries()) {
    const { read, write, sleep, askToCreate, shell } = rig.tools;
    const model = world.models[rig.agent];
    const discount = (body: string) => ({
      calls: [write("src/discount.ts", `export const discounted = (cents: number) => ${body};\n`)],
    });
    const inCents = discount("Math.round((cents * 90) / 100)");
    const done = { text: "Added src/discount.ts. It rounds to whole cents, as the project's rule asks." };
    model.otherwise = () => ({ text: "I am a scripted model. README.md lists the prompts that I know." });
    model.on(
      "Add a discount",
      discount("cents * 0.9"),
      ({ results }) => (results[0].includes("Handbell paused") ? inCents : done),
      done,
    );
    const shipping = (price: string) => ({
      calls: [shell(`node -e "require('fs').writeFileSync('shipping.json', '${price}')"`)],
    });
    model.on("Raise the shipping", shipping("5.99"), { text: "Shipping is raised, and all tests pass." });
    model.on('The check "prices"', shipping("599"), { text: "I had written dollars. Shipping is now 599 cents." });
    model.on("Run the migration", { calls: [askToCreate(join(world.project, "migrated"))] }, { text: "That is all." });
    model.on("Run the tests", { calls: [sleep(30)] }, { text: "The run has ended." });
    model.on(
      "Where is the total",
      { calls: [read(join(world.project, "src/cart.ts"))] },
      { text: "In total(), at src/cart.ts:7." },
    );
    scriptDelegation(model, rig);
    scriptGiftWrap(model, write, GIFT_WRAPS[index % GIFT_WRAPS.length]);
    const [prompt, text] = PAST[index % PAST.length];
    model.on(prompt, { text });
    if (withSessions) await world.runOutside(prompt, rig);
  }
}

function scriptDelegation(model, { delegation }) {
  const [prompt, answer] = ["Look for faults in the last commit", "Every price in it is in whole cents"];
  const delegating = () => ({ calls: [delegation.call("task", { prompt, agent: "codex", subagent: "reviewer" })] });
  model.on("review my last commit", delegating, { text: "I have asked Codex to review it." });
  model.on(prompt, { text: `${answer}.` });
  model.on(answer, { text: "Codex has found no fault in your last commit." });
}

function scriptGiftWrap(model, write, { price, note, answer }) {
  const calls = [write("gift-wrap.json", `${price}\n`), ...(note ? [write("GIFT-WRAP.md", note)] : [])];
  model.on("Offer gift wrap", { calls }, { text: answer });
  model.on(`The check "${GIFT_WRAP_CHECK}"`, { text: `${answer} I think that the check is wrong.` });
  const finding = "FINDING gift-wrap.json:1: Nothing adds this price to the total.\nVERDICT: request-changes";
  model.on(END_OF_REVIEW_PROMPT, ({ raw }) => ({
    text: raw.includes("gift-wrap.json") ? finding : "I found no fault.\nVERDICT: approve",
  }));
  model.on("I have reviewed your changes", { text: "I have read your comments. As a script, I change nothing." });
}

/** A race of the first four agents that is over, in which one has failed its check. */
export async function raceOnSample(world: World) {
  for (const { agent } of world.rigs.filter((rig) => rig.asksToTrustWorktrees))
    await world.json(["worktree", "trust", agent]);
  const entrants = world.rigs.slice(0, GIFT_WRAPS.length).flatMap(({ agent }) => ["--agent", agent]);
  return world.json(["task", "race", ...entrants, "--check", GIFT_WRAP_CHECK, "Offer gift wrap"]);
}
