"""Runs exported brains on the real thing: onnxruntime, a C compiler, Mono and Node.

Each function takes a file, rows of (1 at an episode's start, observation..., any flags...) and the body, and returns an
action for each row. Each keeps two agents, and feeds the second nonsense, which must not disturb the first.
"""

import json
import shutil
import subprocess
from math import prod
from pathlib import Path
from string import Template

import numpy as np
import pytest

C_PROGRAM = Template("""
#include <stdbool.h>
#include <stdio.h>
#include "brain.h"
#include "brain.h"

int main(void) {
    float row[1 + $senses + $flags], action[$actions];
    bool allowed[BRAIN_ACTION_COUNT];
    brain_state ours, other;
    FILE *rows = fopen("rows.bin", "rb");
    brain_reset(&ours);
    brain_reset(&other);
    while (fread(row, sizeof row, 1, rows)) {
        if (row[0] > 0) brain_reset(&ours);
        for (int i = 0; i < $flags; i++) allowed[i] = row[1 + $senses + i] > 0;
        (void)allowed;
        brain_act(&other, row $rest);
        $result brain_act(&ours, row + 1 $rest);
        for (int i = 0; i < $actions; i++) printf("%.9g ", (double)action[i]);
    }
    return fclose(rows);
}
""")
C_FLAGS = "-std=c99 -O2 -Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Werror".split()  # noqa: SIM905
CSHARP_PROGRAM = Template("""
using System;
using System.IO;

static class Program {
    static void Main() {
        Brain ours = new Brain(), other = new Brain();
        float[] senses = new float[$senses], nonsense = new float[$senses], action = new float[$actions];
        bool[] allowed = new bool[$flags];
        BinaryReader rows = new BinaryReader(File.OpenRead("rows.bin"));
        using (BinaryWriter actions = new BinaryWriter(File.Create("actions.bin"))) {
            while (rows.BaseStream.Position < rows.BaseStream.Length) {
                if (rows.ReadSingle() > 0) ours.Reset();
                for (int i = 0; i < senses.Length; i++) nonsense[i] = 1 - (senses[i] = rows.ReadSingle());
                for (int i = 0; i < allowed.Length; i++) allowed[i] = rows.ReadSingle() > 0;
                long allocated = GC.GetAllocatedBytesForCurrentThread();
                other.Act(nonsense $rest);
                $result ours.Act(senses $rest);
                bool first = actions.BaseStream.Position == 0;
                if (!first && GC.GetAllocatedBytesForCurrentThread() != allocated) throw new Exception("Act allocates");
                foreach (float value in action) actions.Write(value);
            }
        }
    }
}
""")
JAVASCRIPT_PROGRAM = """
import { readFileSync } from "node:fs";
import Brain from "./brain.mjs";

const ours = new Brain(), other = new Brain();
const actions = JSON.parse(readFileSync("rows.json")).map(([start, nonsense, ...given]) => {
    if (start) ours.reset();
    other.act(new Float32Array(nonsense), given[1]?.map(() => true));
    return ours.act(...given);
});
console.log(JSON.stringify(actions));
"""


def call(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    done = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def parts(rows, body):
    """The starts, the observations and the flags."""
    starts, senses, flags = np.split(rows, [1, 1 + prod(body.observation_shape)], axis=1)
    return starts[:, 0] > 0, senses.reshape(-1, *body.observation_shape), flags > 0


def program(template, body):
    action = ", action" * (not body.discrete)
    return template.substitute(
        senses=prod(body.observation_shape),
        flags=len(body.actions) * body.masked,
        actions=len(body.spans()),
        result="action[0] = (float)" * body.discrete,
        rest=", allowed" * body.masked + action,
    )


def in_c(file, rows, body):
    Path("main.c").write_text(program(C_PROGRAM, body), "utf-8")
    rows.tofile("rows.bin")
    call("cc", *C_FLAGS, "main.c", "-o", "main.exe")
    return np.array(call(Path("main.exe").absolute()).split(), float)


def in_csharp(file, rows, body):
    Path("Program.cs").write_text(program(CSHARP_PROGRAM, body), "utf-8")
    rows.tofile("rows.bin")
    call("mcs", "-warnaserror", "-warn:4", "-langversion:4", "Program.cs", file)
    call("mono", "Program.exe")
    return np.fromfile("actions.bin", np.float32)


def in_javascript(file, rows, body):
    """Every other rated observation is flat, and the rest leave out the rows of illegal actions."""
    steps = []
    for index, (start, senses, flags) in enumerate(zip(*parts(rows, body), strict=True)):
        given = senses.ravel().tolist()
        if body.rated and index % 2:
            given = [row if flag else None for row, flag in zip(senses.tolist(), flags, strict=True)]
        steps.append([bool(start), (1 - senses).ravel().tolist(), given, *[flags.tolist()] * body.masked])
    Path("rows.json").write_text(json.dumps(steps), "utf-8")
    Path("main.mjs").write_text(JAVASCRIPT_PROGRAM, "utf-8")
    return np.array(json.loads(call("node", "main.mjs")))


def in_onnx(file, rows, body):
    import onnx
    import onnxruntime

    onnx.checker.check_model(file, full_check=True)
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    takes = {tensor.name: tensor.shape[1] for tensor in session.get_inputs()}
    starts, senses, flags = parts(rows, body)
    inputs = {"observation": senses} | ({"allowed": flags} if body.masked else {})
    if "memory" not in takes:
        (actions,) = session.run(["action"], inputs)
        assert (actions.dtype, actions.ndim) == ((np.int64, 1) if body.discrete else (np.float32, 2))
        return actions
    actions, memory = [], np.zeros((2, takes["memory"]), np.float32)
    for index, start in enumerate(starts):
        memory[1] *= not start
        pair = {name: values[[index - 7, index]] for name, values in inputs.items()}
        action, memory = session.run(["action", "next_memory"], pair | {"memory": memory})
        actions.append(action[1])
    return np.array(actions)


RUNTIMES = {
    "onnx": ("brain.onnx", in_onnx),
    "c": ("brain.h", in_c),
    "csharp": ("Brain.cs", in_csharp),
    "javascript": ("brain.mjs", in_javascript),
}
