import { workerData } from "node:worker_threads";
import { serveJobs } from "../../platform/installation/job-thread";
import { createJobs } from "./jobs";

serveJobs(createJobs(workerData));
