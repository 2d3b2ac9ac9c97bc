// Runs tasks on the SDK of the user's pi, set up as pi's own command would be, and writes the records that it would.
import { AsyncLocalStorage } from "node:async_hooks";
import { pathToFileURL } from "node:url";
import { type InProcessJob, serveInProcess } from "../../keeper/in-process";
import type { Environment } from "../../platform/environment";
import { messageOf } from "../../platform/errors";
import type { Job } from "./headless";
import { SDK_MEMBERS, type Sdk, type Services } from "./sdk-api";
import type { SdkLocation } from "./sdk-location";

/** These repeat, piece by piece or whole, what other records hold. */
const BULK = /^(message_update|tool_execution_update|turn_end|agent_end)$/;

serveInProcess(async ({ entryPoint, version, home }: SdkLocation) => {
  const sdk: Sdk = await import(pathToFileURL(entryPoint).href);
  const missing = SDK_MEMBERS.find((name) => !sdk[name]);
  if (missing) throw new Error(`the SDK of pi ${version} has no ${missing}.`);

  // Whatever a task's tools, extensions and MCP servers start must carry that task's mark, and pi gives them process.env.
  const environments = new AsyncLocalStorage<Environment>();
  const shared = process.env;
  Object.defineProperty(process, "env", { get: () => environments.getStore() ?? shared });
  return (job) =>
    environments
      .run({ ...job.env, AI_AGENT: "pi", PI_CODING_AGENT: "true" }, () => run(sdk, home, job))
      .catch((error) => job.emit({ type: "thrown", message: messageOf(error) }));
});

async function run(sdk: Sdk, home: string, { cwd, input, emit, signal }: InProcessJob): Promise<void> {
  const job: Job = JSON.parse(input);
  const services = await servicesFor(sdk, home, cwd, job);
  const { model, thinkingLevel, error } = sdk.resolveCliModel({ cliModel: job.model, ...services });
  if (error) throw new Error(error);
  const sessionManager =
    "path" in job.session
      ? sdk.SessionManager.open(job.session.path, undefined, cwd)
      : sdk.SessionManager.forkFrom(job.session.forkOf, cwd, job.session.folder, { id: job.session.id });
  const { session } = await sdk.createAgentSessionFromServices({
    services,
    sessionManager,
    model,
    thinkingLevel,
    tools: job.tools.only,
    excludeTools: job.tools.excluded,
  });

  emit(sessionManager.getHeader());
  const abort = () => void session.abort();
  signal.addEventListener("abort", abort);
  session.subscribe((event) => {
    if (!signal.aborted && !BULK.test(String(event.type))) emit(event);
    // An abort that comes before the run has begun is lost.
    if (signal.aborted && event.type === "agent_start") abort();
  });
  try {
    await session.bindExtensions({ mode: "json" });
    if (!signal.aborted) await session.prompt(job.prompt);
  } finally {
    await new sdk.AgentSessionRuntime(session, services).dispose();
  }
}

async function servicesFor(sdk: Sdk, home: string, cwd: string, { extensions, tools }: Job): Promise<Services> {
  // Left to itself, the SDK trusts every project.
  const byDefault = sdk.SettingsManager.create(cwd, home, { projectTrusted: false }).getDefaultProjectTrust();
  const projectTrusted = new sdk.ProjectTrustStore(home).get(cwd) ?? byDefault === "always";
  const builtIn = {
    codemode: sdk.createCodemodeExtension(),
    "tool-search": sdk.createToolSearchExtension(),
    mcp: sdk.createMcpExtension(),
  };
  const services = await sdk.createAgentSessionServices({
    cwd,
    agentDir: home,
    settingsManager: sdk.SettingsManager.create(cwd, home, { projectTrusted }),
    resourceLoaderOptions: {
      additionalExtensionPaths: extensions,
      extensionFactories: Object.entries(builtIn).map(([name, factory]) => ({
        name,
        factory,
        builtin: true,
        replaceable: true,
      })),
      disabledBuiltinExtensions: tools.mcp ? [] : ["mcp"],
      noThemes: true,
    },
  });
  // The SDK goes on without an extension that fails to load, even the one that holds the task to its policy.
  const [broken] = services.resourceLoader.getExtensions().errors;
  if (broken) throw new Error(`Failed to load extension "${broken.path}": ${broken.error}`);
  const fault = services.diagnostics.find(({ type }) => type === "error");
  if (fault) throw new Error(fault.message);
  return services;
}
