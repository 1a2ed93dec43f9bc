# The tests of JavaScript's frames profile the TypeScript compiler.

PACKAGES_check += node-typescript
PACKAGES_bench += node-typescript
