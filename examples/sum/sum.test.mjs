import assert from "node:assert"
import test from "node:test"
import { sum } from "./sum.mjs"

test("adds", () => assert.equal(sum(2, 1), 3))
