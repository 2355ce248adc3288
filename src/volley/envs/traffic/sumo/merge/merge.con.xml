<connections>
    <connection from="ramp" to="weave" fromLane="0" toLane="0" pass="true"/>
    <connection from="main" to="weave" fromLane="0" toLane="1"/>
    <connection from="main" to="weave" fromLane="1" toLane="2"/>
    <connection from="weave" to="exit" fromLane="1" toLane="0"/>
    <connection from="weave" to="exit" fromLane="2" toLane="1"/>
</connections>
