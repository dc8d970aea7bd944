"""Runs exported brains on the real thing: onnxruntime, a C compiler and Mono.

Each function takes a file and rows of (1 at an episode's start, observation...), and returns an action for each row.
The C and C# programs keep two agents, and feed the second nonsense, which must not disturb the first.
"""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

C_PROGRAM = """
#include <stdio.h>
#include "brain.h"
#include "brain.h"

int main(void) {
    float row[1 + BRAIN_SENSE_COUNT], action[BRAIN_ACTION_COUNT];
    brain_state ours, other;
    FILE *rows = fopen("rows.bin", "rb");
    brain_reset(&ours);
    brain_reset(&other);
    while (fread(row, sizeof row, 1, rows)) {
        if (row[0] > 0) brain_reset(&ours);
#if CONTINUOUS
        brain_act(&other, row, action);
        brain_act(&ours, row + 1, action);
        for (int i = 0; i < BRAIN_ACTION_COUNT; i++) printf("%.9g ", (double)action[i]);
#else
        (void)action;
        brain_act(&other, row);
        printf("%d ", brain_act(&ours, row + 1));
#endif
    }
    return fclose(rows);
}
"""
C_FLAGS = "-std=c99 -O2 -Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Werror".split()  # noqa: SIM905
CSHARP_PROGRAM = """
using System;
using System.IO;

static class Program {
    static void Main() {
        Brain ours = new Brain(), other = new Brain();
        float[] senses = new float[Brain.SenseCount], nonsense = new float[Brain.SenseCount];
        BinaryReader rows = new BinaryReader(File.OpenRead("rows.bin"));
        using (BinaryWriter actions = new BinaryWriter(File.Create("actions.bin"))) {
            while (rows.BaseStream.Position < rows.BaseStream.Length) {
                if (rows.ReadSingle() > 0) ours.Reset();
                for (int i = 0; i < senses.Length; i++) nonsense[i] = 1 - (senses[i] = rows.ReadSingle());
#if CONTINUOUS
                float[] action = new float[Brain.ActionCount];
                long allocated = GC.GetAllocatedBytesForCurrentThread();
                other.Act(nonsense, action);
                ours.Act(senses, action);
#else
                float[] action = new float[1];
                long allocated = GC.GetAllocatedBytesForCurrentThread();
                other.Act(nonsense);
                action[0] = ours.Act(senses);
#endif
                bool first = actions.BaseStream.Position == 0;
                if (!first && GC.GetAllocatedBytesForCurrentThread() != allocated) throw new Exception("Act allocates");
                foreach (float value in action) actions.Write(value);
            }
        }
    }
}
"""


def call(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    done = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def in_c(file, rows, continuous):
    Path("main.c").write_text(C_PROGRAM, "utf-8")
    rows.tofile("rows.bin")
    call("cc", *C_FLAGS, f"-DCONTINUOUS={int(continuous)}", "main.c", "-o", "main.exe")
    return np.array(call(Path("main.exe").absolute()).split(), float)


def in_csharp(file, rows, continuous):
    Path("Program.cs").write_text(CSHARP_PROGRAM, "utf-8")
    rows.tofile("rows.bin")
    call("mcs", "-warnaserror", "-warn:4", "-langversion:4", *["-d:CONTINUOUS"] * continuous, "Program.cs", file)
    call("mono", "Program.exe")
    return np.fromfile("actions.bin", np.float32)


def in_onnx(file, rows, continuous):
    import onnx
    import onnxruntime

    onnx.checker.check_model(file, full_check=True)
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    takes = {tensor.name: tensor.shape[1] for tensor in session.get_inputs()}
    if "memory" not in takes:
        (actions,) = session.run(["action"], {"observation": rows[:, 1:]})
        assert (actions.dtype, actions.ndim) == ((np.float32, 2) if continuous else (np.int64, 1))
        return actions
    actions, memory = [], np.zeros((2, takes["memory"]), np.float32)
    for row in rows:
        memory[0] *= 1 - row[0]
        action, memory = session.run(["action", "next_memory"], {"observation": [row[1:], row[:-1]], "memory": memory})
        actions.append(action[0])
    return np.array(actions)


RUNTIMES = {"onnx": ("brain.onnx", in_onnx), "c": ("brain.h", in_c), "csharp": ("Brain.cs", in_csharp)}
