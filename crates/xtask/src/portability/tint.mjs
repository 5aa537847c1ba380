// Validates one WGSL file with Tint: `node tint.mjs FILE`. Dawn's null backend needs no GPU.

import { readFileSync } from "node:fs";
import { create } from "webgpu";

const dawn = create(["backend=null"]);
const adapter = await dawn.requestAdapter();
const device = await adapter.requestDevice();

device.pushErrorScope("validation");
device.createShaderModule({ code: readFileSync(process.argv[2], "utf8") });
const error = await device.popErrorScope();
if (error) {
    console.error(error.message);
}
process.exit(error ? 1 : 0);
