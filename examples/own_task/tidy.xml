<mujoco>
  <!-- Added to the table, whose top is at z = 0. The arm's base is at the origin, facing +x. -->
  <worldbody>
    <body name="block">
      <freejoint/>
      <geom type="box" size="0.018 0.018 0.025" rgba="0.9 0.85 0.05 1" mass="0.08"/>
    </body>
    <geom name="back_rail" type="box" size="0.25 0.01 0.015" pos="0.45 0.37 0.015" rgba="0.45 0.38 0.3 1"/>
  </worldbody>
</mujoco>
