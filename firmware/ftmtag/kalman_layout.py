"""Where the tracker's numbers lie in their arrays. A board gets each `k.NAME` as its value."""

# A filter starts with its state, in mm and mm/s. All ranges share the offset.
OFFSET, X, Y, Z, VX, VY = 0, 1, 2, 3, 4, 5
MOVING = 6
# The covariance, row by row, in mm².
P, P_XX, P_XY, P_YX, P_YY, P_ZZ, P_VX, P_VY, P_END = 6, 13, 14, 19, 20, 27, 34, 41, 42
MOST_VARIANCE = 1 << 26  # of x or y, or a product would overflow
LONGEST_STEP_MS = 4000  # for the same reason
PH = 42  # the covariance times the direction of the last range
TOP, TOP_VARIANCE = 48, 49  # z lies between 0 and TOP
SPEED, COURSE_MS, DRIFT, CLIMB = 50, 51, 52, 53  # tracker.MOTIONS explains these
USUAL_LOSS = 54  # a running sum over some 32 ranges
SIZE = 55  # how much of the state is in use: a fix has no velocity, and perhaps no z
COST, LOOSEST, COARSE = 56, 57, 58  # of a fix. LOOSEST bounds its variance
WALLS = 59  # the share of the last 64 or so ranges that read long, in 1024ths
FILTER_WORDS = 60

# An anchor has its latest range at RANGE, and its place at X, Y and Z.
RANGE, NOISE, SIGMA = 0, 4, 5  # NOISE is SIGMA, or more for a range that has aged
TIME_MS, FAILURES = 6, 7
IDLE = 8  # how often it was looked at since its last range
ANCHOR_WORDS = 9

# A position has X, Y, Z, VX and VY too. Its covariance is in cm².
RADIUS, VAR_X, VAR_Y, COV_XY = 0, 6, 7, 8
RADIUS_PER_ROOT = 15  # in mm, of the circle that holds 90%, for each cm of root total variance
POSITION_WORDS = 9
