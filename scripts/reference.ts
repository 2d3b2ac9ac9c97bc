// The pages of the reference that follow from the source.
import type { Command } from "commander";
import { contributes } from "../package.json";
import { createProgram } from "../src/cli/program";
import { JOBS_WITH_TARGETS, JOBS_WITH_VARIANTS } from "../src/editor/palette/palette-jobs";

const NOTICE = "<!-- `npm run docs` writes this page from the source. -->";
const MENUS = {
  "view/item/context": "a row's menu",
  "view/title": "a view's title bar",
  "editor/context": "the editor's menu",
  "editor/title": "the editor's title bar",
  "explorer/context": "the Explorer's menu",
};

const code = (text: string) => `\`${text}\``;
const page = (...parts: string[]) => `${[NOTICE, ...parts].join("\n\n")}\n`;

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
}

function commandsPage(): string {
  const { commands, menus, keybindings } = contributes;
  const isHidden = ({ command }) =>
    menus.commandPalette.some((item) => item.command === command && item.when === "false");
  const nameOf = (id: string) => id.replace("handbell.", "");
  const questionOf = (id: string) =>
    nameOf(id) in JOBS_WITH_TARGETS
      ? "A session or a task"
      : Object.keys(JOBS_WITH_VARIANTS[nameOf(id)] ?? {}).join("<br>");
  const placesOf = (id: string) =>
    Object.keys(MENUS)
      .filter((menu) => menus[menu]?.some(({ command }) => command === id))
      .map((menu) => MENUS[menu]);
  const titleOf = (id: string) => commands.find(({ command }) => command === id).title;
  return page(
    "# Commands",
    'Open the Command Palette and type "Handbell". A command that needs a session or a task asks you to choose one. A few appear only while they can be used, such as **Approve Write**.',
    table(
      ["Command", "What you choose", "Id"],
      commands.filter((one) => !isHidden(one)).map(({ title, command }) => [title, questionOf(command), code(command)]),
    ),
    "## Keys",
    table(
      ["Command", "Key", "On macOS"],
      keybindings.map(({ command, key, mac }) => [titleOf(command), code(key), code(mac)]),
    ),
    "## Commands for one variant",
    "These skip the choice. They are not in the Command Palette, and you can bind a key to any of them.",
    table(
      ["Command", "Where it is", "Id"],
      commands.filter(isHidden).map(({ title, command }) => [title, placesOf(command).join(", "), code(command)]),
    ),
  );
}

function settingsPage(): string {
  const rowOf = ([name, setting]) => {
    const { enum: values = [], enumDescriptions } = setting.items ?? setting;
    const choices = values
      .filter(Boolean)
      .map((value) => [code(value), enumDescriptions?.[values.indexOf(value)]].filter(Boolean).join(": "));
    const range = setting.maximum === undefined ? [] : [`From ${setting.minimum} to ${setting.maximum}.`];
    return [
      code(name),
      code(JSON.stringify(setting.default)),
      [setting.markdownDescription ?? setting.description, ...choices, ...range].join("<br>"),
    ];
  };
  return page(
    "# Settings",
    "Change these in your VS Code user settings. In a remote window, and in the demo, most are on the Remote tab of Settings. A workspace's own settings cannot change how agents are run, so a cloned repository cannot either.",
    "Without the editor, write them in `~/.handbell/config.json` as nested keys like those below, or by the names in these tables, with or without `handbell.`. VS Code copies your user settings to that file. The settings under `handbell.bell` and `handbell.rules` concern only the editor, and are not copied.",
    '```json\n{ "agents": { "claude": { "args": ["--model", "opus"] } }, "tasks": { "maxRunning": 2 } }\n```',
    ...contributes.configuration.flatMap(({ title, properties }) => [
      `## ${title}`,
      table(["Setting", "Default", "Meaning"], Object.entries(properties).map(rowOf)),
    ]),
    "## Environment variables",
    table(
      ["Variable", "Meaning"],
      [
        [code("HANDBELL_HOME"), "The folder for Handbell's own files, in place of `~/.handbell`."],
        [
          code("HANDBELL_CLAUDE_BIN"),
          "The program to run as Claude Code. It wins over the setting. Each agent has such a variable, named after its id.",
        ],
      ],
    ),
  );
}

function commandLinePage(): string {
  const sectionsOf = (command: Command): string[] => {
    const help = command.createHelp();
    const below = help.visibleCommands(command).filter((one) => one.name() !== "help");
    const rows = [
      ...help.visibleArguments(command).map((one) => [code(one.name()), help.argumentDescription(one)]),
      ...command.options.map((one) => [code(one.flags), help.optionDescription(one)]),
    ].filter(([, meaning]) => meaning);
    const sentence = command
      .description()
      .replace(/^./, (letter) => letter.toUpperCase())
      .replace(/\.?$/, ".");
    const usage = help.commandUsage(command).replace(" [options]", "");
    return [
      `## ${code(usage)}`,
      sentence,
      ...(rows.length > 0 ? [table(["Takes", "Meaning"], rows)] : []),
      ...below.flatMap(sectionsOf),
    ];
  };
  return page(
    "# The command line",
    "```sh\nhandbell sessions --json\n```",
    "Results go to standard output, as a table or with `--json` as JSON. Messages go to standard error. Wherever a command takes the id of a session or a task, its first four characters or more will do.",
    table(
      ["Exit code", "Meaning"],
      [
        ["0", "It was done."],
        ["1", "It failed."],
        ["2", "The command or its input was wrong."],
        ["3", "Handbell refused, for example because the session is open elsewhere."],
      ],
    ),
    ...sectionsOf(createProgram()),
  );
}

/** By their paths from the project's root. */
export function referencePages(): Record<string, string> {
  return {
    "docs/reference/commands.md": commandsPage(),
    "docs/reference/settings.md": settingsPage(),
    "docs/reference/command-line.md": commandLinePage(),
  };
}
