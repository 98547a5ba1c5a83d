// Solves Kepler's equation, M = E - e sin E, for each mean anomaly M from 0 to 2 pi. Newton's
// method converges from pi for every eccentricity e below 1.
kernel void solve(global float* eccentric, global const float* mean, float e, ulong n) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    float angle = M_PI_F;
    for (int round = 0; round < 10; round++)
        angle -= (angle - e * sin(angle) - mean[i]) / (1 - e * cos(angle));
    eccentric[i] = angle;
}
