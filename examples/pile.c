// cc -O2 -g -DNDEBUG -I Chipmunk2D/include -o pile pile.c $(ls Chipmunk2D/src/*.c | grep -v Hasty) -lm
//
// Drops balls into a box, with the physics engine Chipmunk2D. The argument is the number of balls
// along each side of the pile. docs/reordering.md makes the engine faster by moving fields.

#include <chipmunk/chipmunk.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    int side = count > 1 ? atoi(words[1]) : 100;
    cpSpace *space = cpSpaceNew();
    cpSpaceSetGravity(space, cpv(0, -100));
    cpSpaceSetIterations(space, 20);
    cpVect corners[] = {{0, 20 * side}, {0, 0}, {10 * side, 0}, {10 * side, 20 * side}};
    for (int i = 0; i < 3; i++)
        cpSpaceAddShape(space, cpSegmentShapeNew(cpSpaceGetStaticBody(space), corners[i], corners[i + 1], 0));
    cpBody *body = NULL;
    for (int i = 0; i < side * side; i++) {
        body = cpSpaceAddBody(space, cpBodyNew(1, cpMomentForCircle(1, 0, 5, cpvzero)));
        cpBodySetPosition(body, cpv(5 + 9.9 * (i % side) + 4.9 * (i / side % 2), 5 + 8.5 * (i / side)));
        cpShapeSetFriction(cpSpaceAddShape(space, cpCircleShapeNew(body, 5, cpvzero)), 0.7);
    }
    for (int step = 0; step < 40; step++) cpSpaceStep(space, 1.0 / 60);
    printf("%.9f\n", cpBodyGetPosition(body).y);
}
